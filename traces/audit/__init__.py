"""Judge recorded history of any size."""
