"""What an engineer hands to an owner: behaviour, limits, forecasts and members."""
