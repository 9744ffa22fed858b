# `load ../lab/bell`. The terminal of open_terminal keeps the flag, as nobody is attached to it.

bell_rang() {
    [[ $(terminal display -p '#{window_bell_flag}') == 1 ]]
}
