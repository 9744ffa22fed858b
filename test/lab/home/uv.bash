# uv, with a private index, a Python that it manages, and a tool.

uv_home() {
    needs_part pip
    use_programs python-tools uv uvx
    dotfile .config/uv/uv.toml "python-install-mirror = \"$REGISTRY/pythons\"" 'link-mode = "copy"' \
        '[[index]]' 'name = "lab"' "url = \"$PYTHON_INDEX\"" 'default = true'
    home_file .local/share/uv/credentials/credentials.toml '[[credential]]' 'service = "https://pypi.example.org/"' \
        'username = "tester"' 'scheme = "basic"' "password = \"$(secret uv)\""
}

# Stands in for a download: the lab's Python 3.12, laid out as uv would have it.
uv_python() {
    local from=$LAB/tools/python-tools pythons=$USER_HOME/.local/share/uv/python name
    name=cpython-$("$from/bin/python" -V | cut -d' ' -f2)-linux-$(uname -m)-gnu
    as_user mkdir -p "$pythons/$name/bin"
    as_user cp "$from/bin/python3.12" "$pythons/$name/bin"
    as_user ln -s "$from/lib" "$pythons/$name"
    as_user ln -s "$pythons/$name" "$pythons/cpython-3.12-linux-$(uname -m)-gnu"
}

uv_install() {
    python_registry
    uv_python
    outside "uv tool install --python 3.12 --index $PYTHON_INDEX olduv"
}
