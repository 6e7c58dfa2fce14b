"""What the wide layouts share: finding the header, the ids and the columns that hold votes."""
