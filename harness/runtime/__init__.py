"""What a run is made of: its settings, registry, models and data, and the machine and files that it uses."""
