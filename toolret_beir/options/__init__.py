"""The options of each command. These modules import nothing heavy, because `--help` is made from them."""
