"""Results as people and CI systems read them: HTML, JUnit XML, Markdown and a badge."""
