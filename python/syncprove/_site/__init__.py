"""What `syncprove run` puts into a program's Python."""
