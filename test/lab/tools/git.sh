# A git that has reftables, and a hook manager.
tool new-git from_conda git=2.56.0
tool husky from_npm husky@9.1.7
