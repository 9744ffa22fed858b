tool conda from_conda conda=25.7.0
