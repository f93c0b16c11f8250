# Copy this to .github/workflows/. As it stands, it runs in forgetcheck's own repository.
name: forgetcheck
on: [push, pull_request]
permissions:
  contents: read

jobs:
  certify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # In your repository, name forgetcheck's here, as OWNER/REPOSITORY@COMMIT.
      - uses: ./
        with:
          target: exec:node examples/node-store/store.mjs
          level: unreadable
          budget: 30
          signing-key: ${{ secrets.FORGETCHECK_KEY }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: forgetcheck
          path: forgetcheck-out
