"""The Hub client: reading repos and writing to them, with every failure explained."""
