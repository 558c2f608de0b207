"""From samples to stretches of sound: held sounds, talk, and the noise of the room."""
