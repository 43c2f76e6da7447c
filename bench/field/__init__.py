"""The field benchmark: syncprove on other projects' kernels. docs/field.md has the method."""
