# Jupyter, with a kernel of the user's; IPython's start-up files; and matplotlib's settings and styles.

jupyter_home() {
    home_file .local/share/jupyter/kernels/old/kernel.json \
        '{"argv": ["/usr/bin/python3", "-m", "ipykernel_launcher", "-f", "{connection_file}"], "language": "python",' \
        " \"display_name\": \"Old\", \"env\": {\"OPENAI_API_KEY\": \"$(secret kernel)\", \"SITE\": \"north\"}}"
    home_file .local/share/jupyter/runtime/jupyter_cookie_secret "$(secret cookie)"
    dotfile .jupyter/jupyter_server_config.py "c.ServerApp.token = '$(secret jupyter)'" 'c.ServerApp.port = 8899'
    home_file .ipython/profile_default/startup/00-mine.py 'import os' "os.environ['WANDB_API_KEY'] = '$(secret ipython)'" \
        "site = 'north'"
    dotfile .config/matplotlib/matplotlibrc 'figure.dpi: 123'
    home_file .config/matplotlib/stylelib/paper.mplstyle 'font.size: 7'
}
