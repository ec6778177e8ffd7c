"""What a job shares with the rest of its process: signals, forks, standard streams, the clock and limits."""
