/* The rule engine, on a made-up file system. */
#include "view/view.h"

#include "made-up.h"

#define TREE                                                                                                           \
    "/usr/bin/ /bin>usr/bin /run/a/ /proc/ /sys/x/ /d/open/ /d/sub/deep/ /d/sub/key /d/rc /d/shut! /e/data/ "          \
    "/p/src/.env /p/out>/e/data /mirror/key /loop>/"

typedef struct {
    const char *title;
    const char *rules;    /* [STANDING.]KIND:PATH; the standings are auto, option and binding */
    const char *expected; /* PATH=ACCESS, OPERATION@PATH or no-OPERATION@PATH */
    const char *told;     /* a part of the warning or refusal; NULL if there must be none */
} Case;

static const Case cases[] = {
    {"nothing shows unless it is granted", "read:/usr", "/usr/bin=read /d=absent /=absent", NULL},
    {"the deepest rule wins", "write:/d hide:/d/sub read:/d/sub/deep",
     "/d/open=write /d/sub/key=masked /d/sub/deep=read", NULL},
    {"the order of the rules does not matter", "read:/d/sub/deep hide:/d/sub write:/d",
     "/d/sub/key=masked /d/sub/deep=read", NULL},
    {"a block beats a grant of the same path", "read:/d hide:/d/sub option.write:/d/sub", "/d/sub=masked",
     "stays hidden"},
    {"nothing deeper beats a binding block", "read:/d binding.hide:/d/sub option.read:/d/sub/deep",
     "/d/sub/deep=masked", "stays hidden"},
    {"an automatic grant yields to any block above it", "read:/d hide:/d/sub auto.read:/d/sub/deep",
     "/d/sub/deep=masked", NULL},
    {"a person can grant a secret by name", "read:/d secret:/d/sub read:/d/sub", "/d/sub=read", "holds credentials"},
    {"an automatic grant cannot", "read:/d secret:/d/sub auto.read:/d/sub", "/d/sub=masked", NULL},
    {"nor can a person, if the secret is the admin's", "read:/d binding.secret:/d/sub read:/d/sub", "/d/sub=masked",
     "stays hidden"},
    {"in one layer, read-only beats writable", "read:/d write:/d", "/d=read", NULL},
    {"a later layer beats an earlier one", "option.write:/d read:/d", "/d=write", NULL},
    {"a binding grant beats an option", "binding.read:/d option.write:/d", "/d=read", "is not granted"},
    {"of two automatic grants, writable wins", "auto.write:/d auto.read:/d", "/d=write", NULL},
    {"a denial holds at every depth", "write:/d deny:/d/sub option.write:/d/sub/deep",
     "/d=write /d/sub=read /d/sub/deep=read", "stays read-only"},
    {"a denial shows nothing by itself", "deny:/d", "/d=absent", NULL},
    {"a protection yields to a person's grant", "write:/d protect:/d/sub write:/d/sub", "/d/sub=write", NULL},
    {"but not to an automatic one", "write:/d protect:/d/sub auto.write:/d/sub", "/d/sub=read", NULL},
    {"a cleaned copy beats a grant of the file", "file:/d/rc option.read:/d/rc", "/d/rc=read file@/d/rc no-bind@/d/rc",
     NULL},
    {"a plain copy yields to one", "auto.file:/d/rc read:/d/rc", "bind@/d/rc no-file@/d/rc", NULL},
    {"a copy is not made under a block", "read:/d hide:/d/sub file:/d/sub/key", "/d/sub/key=masked no-file@/d/sub/key",
     NULL},
    {"a private directory beats an automatic grant", "scratch:/d auto.read:/d", "/d=private", NULL},
    {"a person's grant beats it, unless it is binding", "scratch:/d read:/d binding.scratch:/e read:/e",
     "/d=read /e=private", "is not granted"},
    {"the parents of a mask in a writable tree are pinned", "write:/p secret:/p/src/.env",
     "/p/src/.env=masked pin@/p/src", NULL},
    {"those in a read-only tree are not", "read:/p secret:/p/src/.env", "/p/src/.env=masked no-pin@/p/src", NULL},
    {"an absent name gets no mount, which would create it", "write:/d hide:/d/later",
     "/d/later=masked no-mask@/d/later", NULL},
    {"a link on the way to a grant is copied", "read:/bin", "/usr/bin=read link@/bin", NULL},
    {"a link that a jail could have made is not followed", "write:/p read:/p/out", "/e/data=absent",
     "a jail could have made"},
    {"as an option, that stops the launch", "option.read:/p/out", "", "cannot grant"},
    {"a block follows such a link", "read:/e hide:/p/out", "/e/data=masked", NULL},
    {"a block holds under a second mount's name", "read:/mirror hide:/d/sub/key", "/mirror=read /mirror/key=masked",
     NULL},
    {"a closed directory on the way to a block is blocked whole", "write:/d hide:/d/shut/key",
     "/d/shut=masked mask@/d/shut", NULL},
    {"/ is granted in pieces, without /run and /proc", "read:/",
     "/usr=read /d=read /run/a=absent /proc=absent no-bind@/", NULL},
    {"/sys is never writable", "write:/sys/x", "/sys/x=absent", "always read-only"},
    {"a missing grant in a file is a warning", "read:/nowhere", "/nowhere=absent", "is not granted"},
};

static size_t index_in(const char *words, const char *word)
{
    AUTO_STRINGS Strings all = split(words, " ");
    for (size_t i = 0; i < all.count; i++)
        if (equal(all.items[i], word))
            return i;
    abort();
}

static Rule parse_rule(const char *text)
{
    AUTO_STRINGS Strings head = split(xstrndup(text, strcspn(text, ":")), ".");
    const char *standing = head.count > 1 ? head.items[0] : "";
    static const RuleKind kinds[] = {RULE_READ, RULE_WRITE,   RULE_HIDE,    RULE_SECRET,
                                     RULE_DENY, RULE_PROTECT, RULE_SCRATCH, RULE_FILE};
    const Layer layer = equal(standing, "option")    ? LAYER_OPTION
                        : equal(standing, "binding") ? LAYER_ADMIN
                                                     : LAYER_USER;
    return (Rule){.kind =
                      kinds[index_in("read write hide secret deny protect scratch file", head.items[head.count - 1])],
                  .path = strchr(text, ':') + 1,
                  .origin = {layer, "a test", 0},
                  .why = xstrdup(text),
                  .content = "",
                  .binding = equal(standing, "binding"),
                  .automatic = equal(standing, "auto")};
}

static View view;
static Strings warnings;

/* The map is sealed before the view is built, so this also shows that view_look_up records enough. */
static void build(const void *argument)
{
    static char mountinfo[] = "1 0 8:1 / / rw - ext4 x\n2 1 8:1 /d/sub /mirror rw - ext4 x\n";
    static PathMap paths;
    const Strings words = split(((const Case *)argument)->rules, " ");
    paths = made_up_paths(TREE);
    paths.mounts = mounts_parse(xstrdup(mountinfo), NULL);
    strings_add(&paths.tainted, "/p");
    Rules rules = {.paths = &paths};
    FOR_EACH (word, &words) {
        const Rule rule = parse_rule(*word);
        add_rule(&rules, rule);
        (rule_hides(&rule) || rule.kind == RULE_DENY ? view_look_up_block : view_look_up)(&paths, rule.path);
    }
    paths.read = NULL;
    warnings = (Strings){0};
    view = view_build(&rules, &warnings);
}

static bool has_op(const char *name, const char *path)
{
    static const OpKind kinds[] = {OP_BIND_READ, OP_BIND_WRITE, OP_MASK_DIR, OP_FILE, OP_SYMLINK};
    const OpKind kind = kinds[index_in("bind pin mask file link", name)];
    FOR_EACH (op, &view.ops)
        if (equal(op->path, path) && (op->kind == kind || (kind == OP_MASK_DIR && op->kind == OP_MASK_FILE)))
            return true;
    return false;
}

static bool holds(const char *expectation)
{
    AUTO_STRINGS Strings parts = split(expectation, "=@");
    if (*expectation == '/')
        return view_verdict(&view, parts.items[0]).access ==
               index_in("absent masked read private write", parts.items[1]);
    const bool is_denied = starts_with(expectation, "no-");
    return has_op(parts.items[0] + (is_denied ? strlen("no-") : 0), parts.items[1]) != is_denied;
}

static void check(const Case *row)
{
    const char *refusal = refusal_of(build, row);
    AUTO_FREE char *told = refusal ? xstrdup(refusal) : strings_join(&warnings, "\n");
    AUTO_STRINGS Strings expected = split(row->expected, " ");
    bool passed = (row->told ? strstr(told, row->told) != NULL : !*told) && (refusal != NULL) == !expected.count;
    FOR_EACH (expectation, &expected)
        passed = passed && holds(*expectation);
    if (!CHECK_ROW(row->title, passed))
        printf("# told: %s\n", told);
}

static void ask_sealed_map(const void *path)
{
    PathMap paths = made_up_paths(TREE);
    view_look_up(&paths, "/usr/bin");
    paths.read = NULL;
    (void)path_type(&paths, path);
}

int main(void)
{
    for (size_t i = 0; i < COUNT(cases); i++)
        check(&cases[i]);
    CHECK(!refusal_of(ask_sealed_map, "/usr"));
    CHECK(refusal_of(ask_sealed_map, "/d"));
    return tap_done();
}
