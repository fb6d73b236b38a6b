# Shallower slopes would find valleys within the groups.
ARGUMENTS = {"xi": "0.7"}
