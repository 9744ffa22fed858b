/* The second half of building a view: going down the sorted claims, an operation is made wherever access changes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "view/claims.h"

/* What holds in a directory, from the rules at and above it. */
typedef struct {
    const char *path;
    Access access;
    bool from_host;
    const char *mount;  /* the deepest mount point so far */
    const Rule *hidden; /* the hiding rule in force */
} Scope;

typedef struct {
    View *view;
    const Claims *claims;
    Strings *warnings;
    Strings links; /* crossed on the way to what is shown */
    Strings pins;
} Builder;

static bool present(const Claim *claim)
{
    return !claim->place.problem || claim->to_be_made;
}

static bool host_writable(const Scope *scope)
{
    return scope->from_host && scope->access == ACCESS_WRITE;
}

static Op op_for(const Claim *claim, OpKind kind, Access access)
{
    return (Op){.kind = kind,
                .path = claim->place.path,
                .access = access,
                .rule = claim->rule,
                .is_dir = S_ISDIR(claim->place.info.st_mode)};
}

/*
 * If the jail renamed a parent directory, the next launch would not find the protected path, and would leave it open.
 * A mount point cannot be renamed, so each parent is bound on itself. Such a bind is called a pin. A file that is
 * followed by identity needs only the pins that keep it in the tree where the next launch will search for it.
 */
static void pin_parents(Builder *builder, const Scope *outer, const Op *op)
{
    for (const char *slash = op->path + strlen(outer->mount); (slash = strchr(slash + 1, '/'));) {
        if (op->rule->free_below && (size_t)(slash - op->path) > op->rule->free_below)
            return;
        AUTO_FREE char *dir = xstrndup(op->path, (size_t)(slash - op->path));
        if (strings_have(&builder->pins, dir))
            continue;
        strings_add(&builder->pins, dir);
        const char *path = take_pointer(&dir);
        Op pin = {.kind = OP_BIND_WRITE,
                  .path = path,
                  .source = path,
                  .access = ACCESS_WRITE,
                  .from_host = true,
                  .is_dir = true,
                  .rule = op->rule};
        PUSH(&builder->view->ops, pin);
    }
}

static void emit(Builder *builder, Scope *scope, Op op)
{
    if (host_writable(scope))
        pin_parents(builder, scope, &op);
    PUSH(&builder->view->ops, op);
    scope->access = op.access;
    scope->from_host = op.from_host;
    scope->mount = op.path;
}

static void bind_host(Builder *builder, Scope *scope, const Claim *claim, Access access)
{
    Op op = op_for(claim, access == ACCESS_WRITE ? OP_BIND_WRITE : OP_BIND_READ, access);
    op.source = op.path;
    op.from_host = true;
    emit(builder, scope, op);
}

/* Changes to a copy can reach the real file, so a denial holds for the copy too, unless it is the guard's own. */
static bool bind_copy(Builder *builder, Scope *scope, const Claim *claim)
{
    if (!claim->rule->copy)
        return false;
    FOR_EACH (firm, &builder->view->firm)
        if (firm->rule->promise != PROMISE_HOOKS && path_within(claim->place.path, firm->path))
            return false;
    Op op = op_for(claim, OP_BIND_WRITE, ACCESS_PRIVATE);
    op.source = claim->rule->copy;
    op.is_copy = true;
    emit(builder, scope, op);
    return true;
}

static void overruled(const Builder *builder, const Rule *rule, const char *outcome, const Rule *by)
{
    if (rule->automatic)
        return;
    AUTO_FREE char *asked = rule_text(rule);
    AUTO_FREE char *winner = rule_text(by);
    strings_take(builder->warnings, format("%s %s in spite of %s, because of %s", rule->path, outcome, asked, winner));
    if (rule->origin.layer > LAYER_ADMIN && (by->binding || by->origin.layer == LAYER_ADMIN))
        PUSH(&builder->view->overruled, (Overruled){rule->why,
                                                    {rule->path, rule->origin},
                                                    format("it %s because of %s", outcome, by->why),
                                                    by->origin,
                                                    true});
}

static void warn_of_secret(const Builder *builder, const Rule *grant)
{
    AUTO_FREE char *asked = rule_text(grant);
    strings_take(builder->warnings, format("%s holds credentials, and %s shows it to the jail", grant->path, asked));
}

static void watch(Builder *builder, const Claim *claim, Access access)
{
    PUSH(&builder->view->watches, (Watch){.path = claim->place.path, .access = access, .rule = claim->rule});
}

/* Each apply_ function updates the scope and gives true, or gives false if the rule has no effect at its path. */
static bool apply_grant(Builder *builder, Scope *scope, const Claim *claim)
{
    const Rule *rule = claim->rule;
    const bool is_held =
        builder->view->rules.keeps_blocks && rule->kind == RULE_WRITE && rule->origin.layer == LAYER_OPTION;
    const Rule *block = view_forbids(builder->view, claim->place.path, ACCESS_READ);
    if (block || (scope->hidden && (rule->automatic || is_held))) {
        overruled(builder, rule, "stays hidden", block ? block : scope->hidden);
        return false;
    }
    if (scope->hidden && scope->hidden->kind == RULE_SECRET)
        warn_of_secret(builder, rule);
    const Rule *denial = view_forbids(builder->view, claim->place.path, ACCESS_WRITE);
    if (denial && rule->kind == RULE_WRITE)
        overruled(builder, rule, "stays read-only", denial);
    const Access access = rule->kind == RULE_WRITE && !denial ? ACCESS_WRITE : ACCESS_READ;
    strings_add_all(&builder->links, claim->place.links.items);
    if (rule->automatic && scope->from_host && (scope->access == access || (host_writable(scope) && !denial)))
        return false;
    if (host_writable(scope) && access == ACCESS_READ && (denial || !rule->automatic))
        watch(builder, claim, ACCESS_READ);
    if ((!scope->from_host || scope->access != access) && !bind_copy(builder, scope, claim))
        bind_host(builder, scope, claim, access);
    scope->hidden = NULL;
    return true;
}

/* An absent name may appear during the run and be masked then, so the parents that exist are pinned now. */
static void pin_present_parents(Builder *builder, const Scope *scope, const Claim *claim)
{
    AUTO_FREE char *first_absent = xstrndup(claim->place.path, claim->place.reached + 1);
    if (claim->place.problem == ENOENT && path_beneath(first_absent, scope->mount))
        pin_parents(builder, scope, &(Op){.path = first_absent, .rule = claim->rule});
}

static bool apply_hide(Builder *builder, Scope *scope, const Claim *claim)
{
    if (scope->hidden && scope->hidden->binding)
        return false;
    scope->hidden = claim->rule;
    if (!scope->from_host) {
        scope->access = scope->access == ACCESS_MASKED ? ACCESS_MASKED : ACCESS_ABSENT;
        return true;
    }
    Op op = op_for(claim, S_ISDIR(claim->place.info.st_mode) ? OP_MASK_DIR : OP_MASK_FILE, ACCESS_MASKED);
    op.source = op.is_dir ? NULL : claim->rule->source;
    watch(builder, claim, ACCESS_MASKED);
    if (present(claim))
        emit(builder, scope, op);
    else if (host_writable(scope) && claim->rule->kind == RULE_HIDE)
        pin_present_parents(builder, scope, claim);
    scope->access = ACCESS_MASKED;
    scope->from_host = false;
    return true;
}

static bool apply_protect(Builder *builder, Scope *scope, const Claim *claim)
{
    if (!host_writable(scope) || (!present(claim) && claim->rule->kind == RULE_PROTECT))
        return false;
    if (bind_copy(builder, scope, claim))
        return true;
    watch(builder, claim, ACCESS_READ);
    if (present(claim))
        bind_host(builder, scope, claim, ACCESS_READ);
    scope->access = ACCESS_READ;
    return true;
}

static bool apply_directory(Builder *builder, Scope *scope, const Claim *claim)
{
    static const struct {
        OpKind kind;
        Access access;
    } made[] = {[RULE_SCRATCH] = {OP_SCRATCH, ACCESS_PRIVATE},
                [RULE_EMPTY] = {OP_MASK_DIR, ACCESS_MASKED},
                [RULE_OWN] = {OP_BIND_READ, ACCESS_MASKED},
                [RULE_PROC] = {OP_PROC, ACCESS_PRIVATE},
                [RULE_DEV] = {OP_DEV, ACCESS_PRIVATE}};
    const Rule *rule = claim->rule;
    Op op = op_for(claim, made[rule->kind].kind, made[rule->kind].access);
    const bool may_cover = present(claim) && op.is_dir && !rule->automatic;
    if ((scope->from_host && !may_cover) || planted_link(builder->view->rules.paths, &claim->place))
        return false;
    if (rule->kind == RULE_OWN) {
        op = rule->writable ? op_for(claim, OP_BIND_WRITE, ACCESS_PRIVATE) : op;
        op.source = rule->source;
    }
    op.is_dir = true;
    strings_add_all(&builder->links, claim->place.links.items);
    emit(builder, scope, op);
    return true;
}

static bool apply_file(Builder *builder, Scope *scope, const Claim *claim)
{
    const Rule *rule = claim->rule;
    const bool covers = scope->from_host && present(claim) && !S_ISDIR(claim->place.info.st_mode);
    if (scope->hidden || (!covers && (scope->from_host || rule->kind == RULE_COVER)))
        return false;
    strings_add_all(&builder->links, claim->place.links.items);
    if (covers && rule->automatic && !rule->filters)
        return false;
    Op op = op_for(claim,
                   !covers && !path_within(claim->place.path, "/dev") ? OP_FILE
                   : rule->source                                     ? OP_BIND_READ
                                                                      : OP_COVER_DATA,
                   ACCESS_READ);
    op.kind = rule->is_link ? OP_SYMLINK : op.kind;
    op.source = rule->source ? rule->source : rule->content;
    op.is_dir = false;
    emit(builder, scope, op);
    return true;
}

static bool apply_device(Builder *builder, Scope *scope, const Claim *claim)
{
    if (scope->hidden || !present(claim))
        return false;
    Op op = op_for(claim, OP_DEVICE, ACCESS_WRITE);
    op.source = op.path;
    strings_add_all(&builder->links, claim->place.links.items);
    emit(builder, scope, op);
    return true;
}

static void note_losers(const Builder *builder, const Claim *winner, const Claim *end)
{
    for (const Claim *loser = winner + 1; loser < end; loser++) {
        if (loser->rule->kind == RULE_SECRET && rule_grants(winner->rule)) {
            warn_of_secret(builder, winner->rule);
            return;
        }
        if (rule_grants(loser->rule) && (winner->rule->binding || winner->rule->kind == RULE_HIDE) &&
            loser->rule->kind != winner->rule->kind)
            overruled(builder, loser->rule, rule_hides(winner->rule) ? "stays hidden" : "is not granted", winner->rule);
    }
}

/* Applies the strongest rule that has an effect at one path, and returns the first claim of the next path. */
static const Claim *apply_path(Builder *builder, Scope *scope, const Claim *first)
{
    static bool (*const appliers[])(Builder *, Scope *, const Claim *) = {
        [RULE_READ] = apply_grant,        [RULE_WRITE] = apply_grant,     [RULE_HIDE] = apply_hide,
        [RULE_SECRET] = apply_hide,       [RULE_DENY] = apply_protect,    [RULE_PROTECT] = apply_protect,
        [RULE_SCRATCH] = apply_directory, [RULE_EMPTY] = apply_directory, [RULE_OWN] = apply_directory,
        [RULE_COVER] = apply_file,        [RULE_FILE] = apply_file,       [RULE_DEVICE] = apply_device,
        [RULE_PROC] = apply_directory,    [RULE_DEV] = apply_directory};
    const Claim *end = first, *last = builder->claims->items + builder->claims->count;
    while (end < last && equal(end->place.path, first->place.path))
        end++;
    scope->path = first->place.path;
    for (const Claim *claim = first; claim < end; claim++) {
        if (appliers[claim->rule->kind](builder, scope, claim)) {
            const Rule *denial =
                claim->rule->kind == RULE_WRITE ? view_forbids(builder->view, scope->path, ACCESS_WRITE) : NULL;
            const bool is_denied = denial && scope->access != ACCESS_PRIVATE;
            PUSH(&builder->view->verdicts, (Verdict){scope->path, scope->access, is_denied ? denial : claim->rule});
            note_losers(builder, claim, end);
            for (const Claim *other = claim + 1; other < end && scope->from_host; other++)
                if (rule_grants(other->rule))
                    strings_add_all(&builder->links, other->place.links.items);
            break;
        }
    }
    return end;
}

int op_order(const void *a, const void *b)
{
    return path_compare(((const Op *)a)->path, ((const Op *)b)->path);
}

static const Op *deepest_above(const View *view, size_t count, const char *path)
{
    while (count--)
        if (path_beneath(path, view->ops.items[count].path))
            return &view->ops.items[count];
    return NULL;
}

/* Copies the symlinks that lead to what is shown, so that a path also works under the name it was granted by. */
static void add_links(Builder *builder)
{
    View *view = builder->view;
    const size_t mounts = view->ops.count;
    AUTO_STRINGS Strings done = {0};
    FOR_EACH (link, &builder->links) {
        const Op *above = deepest_above(view, mounts, *link);
        if (strings_have(&done, *link) || (above && (above->from_host || above->kind == OP_PROC)))
            continue;
        strings_add(&done, *link);
        FOR_EACH (target, &path_ask(view->rules.paths, PATH_INFO, *link)->found)
            PUSH(&view->ops, (Op){.kind = OP_SYMLINK, .path = xstrdup(*link), .source = *target});
    }
}

static void find_own_places(View *view)
{
    FOR_EACH (dir, &view->ops) {
        if (!dir->rule || dir->rule->kind != RULE_OWN || dir->from_host)
            continue;
        const char *inner = NULL;
        for (Op *op = dir + 1; op < view->ops.items + view->ops.count && path_beneath(op->path, dir->path); op++) {
            if (inner && path_beneath(op->path, inner))
                continue;
            inner = op->path;
            op->in_own_dir = dir->source;
            op->own_place = path_relative(op->path, dir->path);
        }
    }
}

static void watch_covers(View *view)
{
    FOR_EACH (op, &view->ops)
        if (op->kind == OP_COVER_DATA || op->is_copy || (op->kind == OP_BIND_READ && op->rule->kind == RULE_COVER))
            PUSH(&view->watches, (Watch){op->path, ACCESS_MASKED, op->rule, op});
}

void view_relate_ops(View *view)
{
    find_own_places(view);
    watch_covers(view);
}

static void note_firm_rules(View *view, const Claims *claims)
{
    FOR_EACH (claim, claims)
        if (claim->rule->kind == RULE_DENY || (claim->rule->binding && rule_hides(claim->rule)))
            PUSH(&view->firm, (Watch){.path = claim->place.path, .rule = claim->rule});
}

static void build(View *view, Strings *warnings)
{
    const Claims claims = claims_gather(&view->rules, warnings);
    note_firm_rules(view, &claims);
    Builder builder = {.view = view, .claims = &claims, .warnings = warnings};
    strings_add_all(&builder.links, view->rules.links.items);
    LIST(Scope) scopes = {0};
    PUSH(&scopes, (Scope){.path = "/", .mount = "/"});
    for (const Claim *claim = claims.items; claim < claims.items + claims.count;) {
        while (!path_within(claim->place.path, scopes.items[scopes.count - 1].path))
            scopes.count--;
        Scope scope = scopes.items[scopes.count - 1];
        claim = apply_path(&builder, &scope, claim);
        PUSH(&scopes, scope);
    }
    free(scopes.items);
    qsort(view->ops.items, view->ops.count, sizeof(Op), op_order);
    add_links(&builder);
    qsort(view->ops.items, view->ops.count, sizeof(Op), op_order);
    view_relate_ops(view);
    strings_free(&builder.links);
    strings_free(&builder.pins);
}

View view_build(const Rules *rules, Strings *warnings)
{
    View view = {.rules = *rules};
    view.rules.hidden_links = (Strings){0};
    strings_add_all(&view.rules.hidden_links, rules->hidden_links.items);
    build(&view, warnings);
    return view;
}
