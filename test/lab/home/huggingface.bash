# Hugging Face, with a token and a cached model, and a checkpoint in Torch's cache.

HUB_PORT=8401

huggingface_home() {
    source "$HOME_PARTS/pip.bash"
    use_programs python-tools hf
    export HF_ENDPOINT=http://127.0.0.1:$HUB_PORT HF_HUB_DISABLE_{UPDATE_CHECK,TELEMETRY,PROGRESS_BARS}=1
    echo "HOST_PORTS += $HUB_PORT" >>"$USER_CONFIG/sandbox.ini"
    user_file "${HF_HOME:-$USER_HOME/.cache/huggingface}/token" "$(secret hf)"
    user_file "${HF_HOME:-$USER_HOME/.cache/huggingface}/stored_tokens" '[laptop]' "hf_token = $(secret hfstored)"
    home_file .cache/torch/hub/checkpoints/old.pth 'old checkpoint'
}

# Large files go to a store that all models share, and the model has links to them.
share_blob() {
    local hub=${HF_HOME:-$USER_HOME/.cache/huggingface}/hub blob name
    blob=$(realpath "$hub"/models--lab--old/snapshots/*/weights.bin)
    name=$(sha256sum <"$blob" | cut -c-64)
    user_file "$hub/blobs/.huggingface-shared-blobs" 1
    user_file "$hub/blobs/${name::2}/$name" <"$blob"
    as_user ln -sfr "$hub/blobs/${name::2}/$name" "$blob"
}

huggingface_install() {
    background mock-hub $HUB_PORT
    wait_for listening $HUB_PORT
    outside 'hf download lab/old weights.bin'
    share_blob
}
