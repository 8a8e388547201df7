"""The study site: a playground that shows pacing, and a controlled experiment that collects people's ratings."""
