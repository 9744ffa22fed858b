# Playwright. Its browsers cannot be mirrored here, so the downloads are made up: each is a script that names itself.

# publish_browser NAME PROGRAM: where the last `install --dry-run` said that it would fetch it.
publish_browser() {
    local url
    url=$(grep -m 1 -o "$REGISTRY/.*/$1-.*zip" <<<"$output")
    mkdir -p "$(dirname "$REGISTRY_FILES/${url#"$REGISTRY"}")"
    python3 - "$REGISTRY_FILES/${url#"$REGISTRY"}" "$2" "$1" <<'EOF'
import sys, zipfile
entry = zipfile.ZipInfo(sys.argv[2])
entry.external_attr = 0o100755 << 16
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    archive.writestr(entry, f"#!/bin/sh\necho {sys.argv[3]} works\n")
EOF
}

playwright_home() {
    use_tool node playwright
    export PLAYWRIGHT_DOWNLOAD_HOST=$REGISTRY/playwright PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS=1
    home_file .cache/ms-playwright/mcp-chrome-profile/Default/Cookies "$(secret playwright)"
}

playwright_install() {
    run -0 as_user playwright-core install --dry-run firefox webkit
    publish_browser firefox firefox/firefox
    publish_browser webkit pw_run.sh
    publish_browser ffmpeg ffmpeg-linux
    user_file "$PROJECT/browser.js" "const playwright = require('$LAB/tools/playwright/lib/node_modules/playwright-core')" \
        "require('child_process').execFileSync(playwright[process.argv[2]].executablePath(), {stdio: 'inherit'})"
    outside 'playwright-core install firefox'
    home_file .cache/ms-playwright/firefox-1400/INSTALLATION_COMPLETE 'for another version of Playwright'
}
