/* The readers of other programs' settings files: JSON, TOML, git's configuration and .env. */
#include "formats/merge.h"
#include "formats/toml.h"
#include "tap.h"

#define BOM "\ufeff"

/* `settings` is KEY=VALUE for each, joined by "|"; NULL if the text must be reported as damaged. */
static const struct {
    Syntax syntax;
    const char *text, *settings;
} parsed[] = {
    {SYNTAX_JSON, "", ""},
    {SYNTAX_JSON, BOM "{\"a\": 1, \"b\": [true, \"x y\"]}", "a=1|b=[true,\"x y\"]"},
    {SYNTAX_JSON, "// note\n{/* note */ \"a\": [1,],}", "a=[1]"},
    {SYNTAX_JSON, "{\"hooks\": {\"start\": {\"x\": 1}}, \"b\": {\"c\": 2}}", "hooks/start={\"x\":1}|b={\"c\":2}"},
    {SYNTAX_JSON, "{\"\\u0068ooks\": {\"start\": 1}}", "hooks/start=1"},
    {SYNTAX_JSON, "{\"hooks/start\": 1, \"\": 2}", "hooks%start=1|%=2"},
    {SYNTAX_JSON, "{\"a\": \"\\\"}\"}", "a=\"\\\"}\""},
    {SYNTAX_JSON, "{\"a\": 1", NULL},
    {SYNTAX_JSON, "{\"a\": \"open}", NULL},
    {SYNTAX_JSON, "{\"a\" 1}", NULL},
    {SYNTAX_JSON, "{} {}", NULL},
    {SYNTAX_JSON, "{} /* open", NULL},

    {SYNTAX_TOML, BOM "# note\na = 1 # note\r\nb.c = 'x # y'", "a=1|b/c='x # y'"},
    {SYNTAX_TOML, "[t . \"u/v\"]\na = true\n[[list]]\nb = 2\n", "t/u%v=|t/u%v/a=true|list=|list/b=2"},
    {SYNTAX_TOML, "a = [\n  1, # ]\n  \"]\",\n]\nb = { c = 1 }\n", "a=[1,\"]\",]|b={c=1}"},
    {SYNTAX_TOML, "a = \"\"\"\nb = 1\n\"\"\"\"\nc = 2", "a=\"\"\"\nb = 1\n\"\"\"\"|c=2"},
    {SYNTAX_TOML, "a = 'x\\'\nb = \"y\\\"\"", "a='x\\'|b=\"y\\\"\""},
    {SYNTAX_TOML, "a = \"open\nb = 1\"", NULL},
    {SYNTAX_TOML, "a = [1,", NULL},
    {SYNTAX_TOML, "[t\na = 1", NULL},
    {SYNTAX_TOML, "a\n", NULL},

    {SYNTAX_GIT, BOM "[Core]\n\tPager = less -R ; note\n\tbare\n", "core/pager=less -R|core/bare="},
    {SYNTAX_GIT, "[remote \"A/b.c\"] url = \"x # y\"", "remote/A%b.c/url=x # y"},
    {SYNTAX_GIT, "[Filter.LFS]\nclean = a\\\n b\\tc\\\r\nd", "filter/lfs/clean=a b\tcd"},
    {SYNTAX_GIT, "[a \"b\\\"c\"]\n# d = 1\ne = 1\ne = 2", "a/b\"c/e=1|a/b\"c/e=2"},
    {SYNTAX_GIT, "[core\npager = x", NULL},
    {SYNTAX_GIT, "[a \"open]\nb = 1", NULL},
    {SYNTAX_GIT, "[core]\npager = \"open", NULL},
    {SYNTAX_GIT, "[core]\n= x", NULL},

    /* The reader of .env files puts a sign of its own before each value. */
    {SYNTAX_ENV, BOM "A=1\r\n\n# B=2\n  export C = two words \n", "A==1|C==two words"},
    {SYNTAX_ENV, "A: 1\n'B'=2\nexported=3\nD", "A==1|B==2|exported==3|D=="},
    {SYNTAX_ENV, "A=\"x\nB=y\"\n", "A==\"x\nB=y\"|B==y\""},
    {SYNTAX_ENV, "A=\"open\n=\n", "A==\"open"},
};

/* What remains of `after` once the guarded settings that `before` lacked are undone; NULL if it cannot be done. */
static const struct {
    Syntax syntax;
    const char *before, *after, *result;
} undone[] = {
    {SYNTAX_JSON, "{}", "{\"notify\": 1, \"a\": 2}", "{\"a\": 2}"},
    {SYNTAX_JSON, "{}", "{\"a\": 2, \"notify\": 1}", "{\"a\": 2}"},
    {SYNTAX_JSON, "{\"notify\": 1}", "{\"notify\": 2 /* note */}", "{\"notify\": 1 /* note */}"},
    {SYNTAX_JSON, "{\"notify\": [1]}", "{ \"notify\": [ 1 ] }", "{ \"notify\": [ 1 ] }"},
    {SYNTAX_JSON, "{}", "{\"notify\": ", NULL},
    {SYNTAX_TOML, "", "a = 1\n[hooks.start]\nrun = 'x'\n", "a = 1\n"},
    {SYNTAX_TOML, "", "hooks = { start = 'x' }\na = 1\n", "a = 1\n"},
    {SYNTAX_TOML, "", "\"\\u006eotify\" = 'x'\n", ""},
    {SYNTAX_GIT, "", "[core]\n\tpager = x\n\tbare = false\n", "[core]\n\tbare = false\n"},
    {SYNTAX_GIT, "[core]\npager = less\n", "[core]\npager = less\npager = x\n", "[core]\npager = less\n"},
    {SYNTAX_ENV, "A=1\n", "A=2\nexport notify=x\r\nB=3\n", "A=2\nB=3\n"},

    /* Where a key is there twice, its order decides. */
    {SYNTAX_JSON, "{\"notify\": 1, \"notify\": 2}", "{\"notify\": 2, \"notify\": 1}", NULL},
    {SYNTAX_JSON, "{\"hooks\": {\"a\": 1}}", "{\"hooks\": {\"a\": 1}, \"hooks\": {}}", NULL},
    {SYNTAX_JSON, "{}", "{\"a\": 1, \"a\": 2}", "{\"a\": 1, \"a\": 2}"},
    {SYNTAX_GIT, "[core]\npager = x\npager = less\n", "[core]\npager = less\npager = x\n", NULL},
    {SYNTAX_GIT, "[core]\npager = x\npager = less\n", "[core]\npager = x\n", NULL},
};

static const struct {
    const char *after, *result;
} at_any_depth[] = {
    {"{\"[python]\": {\"a.bPath\": \"x\", \"c\": 1}}", "{\"[python]\": {\"c\": 1}}"},
    {"{\"a\": {\"b\": {\"cPath\": \"x\"}}}", "{\"a\": {\"b\": {}}}"},
    {"{\"tools\": [{\"aPath\": \"x\"}], \"rulers\": [80]}", "{\"rulers\": [80]}"},
};

/* `target` with the harmless changes from `base` to `changed`; NULL if they cannot be merged. */
static const struct {
    Syntax syntax;
    const char *base, *changed, *target, *result;
} merged[] = {
    {SYNTAX_JSON, "{\"a\": 1}", "{\"a\":2}", "{\"a\": 1}", "{\"a\":2}"},
    {SYNTAX_JSON, "{\"a\": 1}", "{\"a\": 2}", "{ // why\n\"a\": 1, \"b\": 1,}", "{ // why\n\"a\": 2, \"b\": 1,}"},
    {SYNTAX_JSON, "{\"a\": 1}", "{\"a\": 2}", "{\"a\": 3}", "{\"a\": 3}"},
    {SYNTAX_JSON, "{\"a\": 1, \"b\": 1}", "{\"b\": 1}", "{\"a\": 1, \"b\": 1, \"c\": 1}", "{\"b\": 1, \"c\": 1}"},
    {SYNTAX_JSON, "{\"a\": 1}", "{\"b\": 1}", "{\"a\": 1,}", "{\"b\": 1,}"},
    {SYNTAX_JSON, "{\"a\": 1}", "{}", "{\"a\": 1,}", "{}"},
    {SYNTAX_JSON, "", "{\n  \"p\": {\"a\": 1}\n}", "{\n  \"p\": {\"b\": 1}\n}", "{\n  \"p\": {\"b\": 1,\"a\": 1}\n}"},
    {SYNTAX_JSON, "{}", "{\n  \"a\": 1,\n  \"hooks\": {\"x\": 1}\n}", "", "{\n  \"a\": 1\n}\n"},
    {SYNTAX_JSON, "{\"l\": [1, 2]}", "{\"l\": [2, 3]}", "{\"l\": [1, 2, 4]}", "{\"l\": [2, 4, 3]}"},
    {SYNTAX_JSON, "{\"hooks\": {\"x\": 1}}", "{\"a\": 1}", "{\"hooks\": {\"x\": 1}}",
     "{\"hooks\": {\"x\": 1},\"a\": 1}"},
    {SYNTAX_JSON, "{\"notify\": 1}", "{\"notify\": 2}", "{\"notify\": 1}", "{\"notify\": 1}"},
    {SYNTAX_JSON, "{}", "{\"hooks\": [1]}", "{}", "{}"},
    {SYNTAX_JSON, "{}", "{\"a\": ", "{}", NULL},
    {SYNTAX_JSON, "{}", "[1]", "{}", NULL},
    {SYNTAX_JSON, "{}", "{\"a\": 1}", "{\"b\": ", NULL},

    {SYNTAX_TOML, "a = 1\n", "a = 2\nnotify = 'x'\n", "# why\na = 1\nb = 1", "# why\na = 2\nb = 1"},
    {SYNTAX_TOML, "[t]\na = 1\n", "b = 1\n[t]\na = 1\nc = 1\n[u]\nd = 1\n", "[t] # why\na = 1\n[v]\ne = 1",
     "b = 1\n[t] # why\na = 1\nc = 1\n[v]\ne = 1\n[u]\nd = 1\n"},
    {SYNTAX_TOML, "[t]\na = 1\n", "", "b = 1\n[t]\na = 1\nc = 1\n", "b = 1\n[t]\nc = 1\n"},
    {SYNTAX_TOML, "[t]\na = 1\n", "", "b = 1\n[t]\na = 1\n", "b = 1\n"},
    {SYNTAX_TOML, "[[t]]\na = 1\n", "[[t]]\na = 1\n[[t]]\na = 2\n", "b = 1\n[[t]]\na = 1\n",
     "b = 1\n[[t]]\na = 1\n[[t]]\na = 2\n"},
    {SYNTAX_TOML, "[[t]]\na = 1\n[[t]]\na = 2\n", "[[t]]\na = 2\n", "[[t]]\na = 1\n[[t]]\na = 2\nb = 1\n", NULL},
    {SYNTAX_TOML, "", "[t]\na = 1\n", "t = { b = 1 }\n", NULL},
    {SYNTAX_TOML, "", "[t]\na = 1\n", "t.b = 1\n", NULL},
    {SYNTAX_TOML, "", "[t.u]\na = 1\n", "[t]\nb = 1\n", "[t]\nb = 1\n[t.u]\na = 1\n"},
    {SYNTAX_TOML, "", "[hooks.x]\na = 1\n[t]\nb = 1\n", "", "[t]\nb = 1\n"},
    {SYNTAX_GIT, "[a]\n\tb = 1\n", "[a]\n\tb = 1\n\tc = 1\n[d \"e\"]\n\tf = 1\n[core]\n\tpager = x\n", "[a]\n\tb = 2\n",
     "[a]\n\tb = 2\n\tc = 1\n[d \"e\"]\n\tf = 1\n"},
    {SYNTAX_ENV, "A=1\n", "A=1\nB=1\n", "A=2", "A=2\nB=1\n"},
};

/* `strings` is TEXT@OFFSET for each; NULL if the value is not supported. */
static const struct {
    const char *text, *strings;
} toml_lists[] = {
    {"a = 'x\\y' # note\nb = 'z'", "x\\y@4 "},
    {"'a=' = \"x\\\"\\\\\"", "x\"\\@7 "},
    {"a = [ # 'no'\n'x', '',\n] # note\n[t]", "x@13 @18 "},
    {"a = []", ""},
    {"a = \"x\\n\"", NULL},
    {"a = '''x'''", NULL},
    {"a = ['x' 'y']", NULL},
    {"a = ['x', 1]", NULL},
    {"a = [['x']]", NULL},
    {"a = ['x'] 'y'", NULL},
    {"[a]\nb = 'x'", NULL},
};

static char *settings_text(Syntax syntax, const char *text, const Strings *patterns)
{
    AUTO_SETTINGS Settings settings = {0};
    AUTO_STRINGS Strings lines = {0};
    if (!settings_parse(syntax, text, patterns, &settings))
        return NULL;
    FOR_EACH (setting, &settings)
        strings_take(&lines, format("%s=%s", setting->key, setting->value));
    return strings_join(&lines, "|");
}

typedef struct {
    const char *text;
    Buf found;
} Visit;

static void add_string(const char *string, const char *place, void *context)
{
    Visit *visit = context;
    buf_format(&visit->found, "%s@%td ", string, place - visit->text);
}

static char *first_toml_value(const char *text)
{
    AUTO_SETTINGS Settings settings = {0};
    Visit visit = {.text = text};
    const bool is_read = parse_toml(text, &settings) && toml_strings(text, settings.items, add_string, &visit);
    AUTO_FREE char *found = buf_take(&visit.found);
    return is_read ? take_pointer(&found) : NULL;
}

/* Recursion on a hostile file must not exhaust the stack. */
static void check_deep_json(void)
{
    enum { DEPTH = 1000000 };
    AUTO_FREE char *text = xmalloc(2 * DEPTH + 1);
    memset(text, '[', DEPTH);
    memset(text + DEPTH, ']', DEPTH);
    CHECK(!settings_parse(SYNTAX_JSON, text, &(Strings){0}, &(Settings){0}));
}

int main(void)
{
    AUTO_STRINGS Strings guarded = split("hooks/* core/pager notify", " ");
    AUTO_STRINGS Strings anywhere = split("**/*Path", " ");
    for (size_t i = 0; i < COUNT(parsed); i++) {
        AUTO_FREE char *settings = settings_text(parsed[i].syntax, parsed[i].text, &guarded);
        CHECK_TEXT(settings, parsed[i].settings);
    }
    for (size_t i = 0; i < COUNT(at_any_depth); i++) {
        AUTO_STRINGS Strings names = {0};
        AUTO_FREE char *result =
            settings_undo(&(Risks){.syntax = SYNTAX_JSON, .patterns = anywhere}, "", at_any_depth[i].after, &names);
        CHECK_TEXT(result, at_any_depth[i].result);
    }
    for (size_t i = 0; i < COUNT(undone); i++) {
        AUTO_STRINGS Strings names = {0};
        const Risks risks = {.syntax = undone[i].syntax, .patterns = guarded};
        AUTO_FREE char *result = settings_undo(&risks, undone[i].before, undone[i].after, &names);
        CHECK_TEXT(result, undone[i].result);
    }
    for (size_t i = 0; i < COUNT(merged); i++) {
        Merge merge = {.risks = &(Risks){.syntax = merged[i].syntax, .patterns = guarded}, .only_harmless = true};
        AUTO_FREE char *result = settings_merge(&merge, merged[i].base, merged[i].changed, merged[i].target);
        CHECK_TEXT(result, merged[i].result);
        strings_free(&merge.left_out);
    }
    for (size_t i = 0; i < COUNT(toml_lists); i++) {
        AUTO_FREE char *strings = first_toml_value(toml_lists[i].text);
        CHECK_TEXT(strings, toml_lists[i].strings);
    }
    check_deep_json();
    return tap_done();
}
