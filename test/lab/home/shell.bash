# bash, zsh and fish, set up from a directory of dotfiles, with a framework laid out as oh-my-zsh is.
# shellcheck disable=SC2016

shell_home() {
    dotfile .bashrc 'for rc in ~/.bashrc.d/*; do [ -f "$rc" ] && . "$rc"; done' \
        'DOTFILES=$HOME/dotfiles' 'source "$DOTFILES/functions.sh"' '[ -r ~/.secrets ] && . ~/.secrets' \
        "export OPENAI_API_KEY=$(secret bashrc)"
    dotfile .bash_profile '. ~/.bashrc'
    dotfile .bashrc.d/work 'cluster() { echo "on the cluster"; }' "export GITLAB_TOKEN='$(secret work)'"
    home_file dotfiles/functions.sh 'greet() { echo "hello $1"; }'
    home_file dotfiles/unrelated "$(secret unrelated)"
    home_file .secrets "lab_login=$(secret secrets)"

    dotfile .zshrc 'export ZSH="$HOME/.oh-my-zsh"' 'plugins=(git)' 'fpath=(~/.zfunc $fpath)' 'autoload -Uz shout' \
        'source $ZSH/oh-my-zsh.sh'
    home_file .zfunc/shout 'print -r -- ${(U)1}'
    home_file .oh-my-zsh/oh-my-zsh.sh '_load() { source "$ZSH/$1"; }' \
        'for plugin ($plugins); do _load plugins/$plugin/$plugin.plugin.zsh; done' \
        'for file ("$ZSH"/custom/*.zsh(N)); do _load custom/${file:t}; done'
    home_file .oh-my-zsh/plugins/git/git.plugin.zsh 'gst() { echo "git plugin"; }'
    home_file .oh-my-zsh/custom/mine.zsh 'mine() { echo "my own"; }' "export HF_TOKEN=$(secret omz)"

    dotfile .config/fish/config.fish 'source ~/dotfiles/paths.fish'
    home_file dotfiles/paths.fish 'set -gx LAB_NAME optics'
    dotfile .config/fish/conf.d/work.fish 'function work; echo working; end' "set -gx WANDB_API_KEY $(secret fish)"
    home_file .config/fish/functions/lazy.fish 'function lazy; echo loaded; end'
    home_file .config/fish/fish_variables '# VERSION: 3.0' 'SETUVAR __fish_initialized:3400' 'SETUVAR colour:blue' \
        "SETUVAR --export NPM_TOKEN:$(secret universal)"

    dotfile .config/nvim/init.lua 'require("keymaps")'
    dotfile .config/nvim/lua/keymaps.lua 'vim.g.mapleader = ","' "vim.env.OPENAI_API_KEY = '$(secret nvim)'"
}
