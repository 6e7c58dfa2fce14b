"""The root tables, checked against each other and lined up for the derived stages."""
