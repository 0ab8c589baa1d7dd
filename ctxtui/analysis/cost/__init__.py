"""What a prompt costs in attention, memory, time and money."""
