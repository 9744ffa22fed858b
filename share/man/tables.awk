# Prints a man page, with @OPTIONS@, @VERBS@ and @KEYS@ filled in from the program's own tables, which come first.

# Splits the arguments of NAME(...) into `field`, without their quotes.
function read_row(row,    count) {
    sub(/^[A-Z]+\(/, "", row)
    for (count = 0; match(row, /"[^"]*"|[^ ",()][^",()]*/); row = substr(row, RSTART + RLENGTH)) {
        field[++count] = substr(row, RSTART, RLENGTH)
        gsub(/^"|"$|^NULL$/, "", field[count])
    }
}

function entry(table, term, text) {
    gsub(/-/, "\\-", term)
    tables[table] = tables[table] ".TP\n" term "\n\\&" text "\n"
}

/^OPTION\(/ {
    read_row($0)
    argument = field[2] == "" ? "" : $0 ~ /^[^,]*, "[^"]*", NULL/ ? " \\fI" field[2] "\\fR" : "[=\\fI" field[2] "\\fR]"
    if (field[6] != "")
        entry("@OPTIONS@", "\\fB" field[1] "\\fR" argument, field[6])
}

/^VERB\(/ {
    read_row($0)
    gsub(/_/, "-", field[1])
    entry("@VERBS@", "\\fB" field[1] "\\fR " field[2], field[3])
}

/^KEY\(/ {
    read_row($0)
    entry(field[7] ~ /IN_AGENT|IN_TOOL/ ? "@AGENT_KEYS@" : field[7] ~ /IN_/ ? "@SECTION_KEYS@" : "@KEYS@", "\\fB" field[1] "\\fR",
          field[8] "." (field[3] == "" ? "" : " One of: " field[3] ".") (field[4] == "" ? "" : " Default: " field[4]))
}

FILENAME !~ /\.def$/ {
    sub(/@VERSION@/, version)
    printf "%s", $0 in tables ? tables[$0] : $0 "\n"
}
