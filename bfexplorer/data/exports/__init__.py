"""Files written for users and for other programs."""
