/*
 * Gives the running jail the planned view at and beneath one path. The tree is put together out of sight, with all its
 * masks, and then attached by one call, so there is no moment in which a secret shows.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/start/stage.h"
#include "base/files.h"
#include "base/path.h"
#include "launch/own_files.h"
#include "launch/steps.h"
#include "state/places.h"

typedef struct {
    const char *top;
    const View *planned;
    Ops kept;  /* the jail's own mounts beneath `top`, each with all that is on it, which go into the new tree */
    Ops added; /* the planned operations, from the one at `top` on */
} Graft;

/* The jail's operations as of now. The view's own list stays as it is, because files are named by their place in it. */
static Ops present;

static const Op *op_at(const Ops *ops, const char *path)
{
    FOR_EACH (op, ops)
        if (equal(op->path, path))
            return op;
    return NULL;
}

static const Op *op_above(const Ops *ops, const char *path)
{
    const Op *deepest = NULL;
    FOR_EACH (op, ops)
        if (path_beneath(path, op->path))
            deepest = op;
    return deepest;
}

static bool is_kept(const Graft *graft, const char *path)
{
    return op_at(&graft->kept, path) || op_above(&graft->kept, path);
}

/* Such a mount may hold the jail's files, or masks that have moved or came late, so it is never made anew. */
static bool stays(const Graft *graft, const Op *op)
{
    return path_beneath(op->path, graft->top) && op_is_mount(op) &&
           (!op->from_host || view_verdict(graft->planned, op->path).access == op->access);
}

/* Where a grant lifts a mask or a protection, the Plan has no operation, as the tree around it shows the path. */
static Op bind_at(const View *planned, const char *path)
{
    const Verdict verdict = view_verdict(planned, path);
    return (Op){.kind = verdict.access == ACCESS_WRITE ? OP_BIND_WRITE : OP_BIND_READ,
                .path = path,
                .source = path,
                .access = verdict.access,
                .from_host = true,
                .is_dir = is_dir(path),
                .rule = verdict.rule};
}

/* No mount point can be made in a mask, which is read-only. So a path in one takes a new mask with it. */
static Graft plan_graft(const View *planned, const char *path)
{
    const Op *above = op_above(&planned->ops, path);
    Graft graft = {.top = above && above->kind == OP_MASK_DIR ? above->path : path, .planned = planned};
    FOR_EACH (op, &present)
        if (stays(&graft, op) && !equal(op->path, path) && !is_kept(&graft, op->path))
            PUSH(&graft.kept, *op);
    if (!op_at(&planned->ops, graft.top))
        PUSH(&graft.added, bind_at(planned, graft.top));
    FOR_EACH (op, &planned->ops)
        if (path_within(op->path, graft.top))
            PUSH(&graft.added, *op);
    return graft;
}

/* A mount stays on the old file when that is replaced outside. In a writable tree the jail could be renaming things. */
static bool is_stale(const Jail *jail, const char *path)
{
    const Op *old = op_at(&present, path), *above = op_above(&present, path);
    AUTO_CLOSE const int shown = open_no_links(jail->root, path + 1, O_PATH, 0);
    struct stat inside, outside;
    if (!old || !old->from_host || (old->is_dir && old->access == ACCESS_WRITE) ||
        (above && above->access == ACCESS_WRITE))
        return false;
    return lstat(path, &outside) == 0 && (shown < 0 || fstat(shown, &inside) < 0 || !same_file(&inside, &outside));
}

static bool is_as_planned(const Launch *launch, const View *planned, const char *path)
{
    const Op *op = op_at(&planned->ops, path), *old = op_at(&present, path);
    if (op && op->kind == OP_SYMLINK)
        return old;
    if (old && old->kind == OP_FILE)
        return op && op->kind == OP_FILE;
    return view_verdict(&launch->spec->view, path).access == view_verdict(planned, path).access &&
           !is_stale(&launch->jail, path);
}

/* A cover's text goes into a file of its own. The watch gets the name that the jail has for that file. */
static bool store_cover(const LaunchSpec *spec, Op *op)
{
    static unsigned count;
    AUTO_FREE char *name = format("cover-%u", ++count);
    const char *text = op->source;
    op->kind = OP_BIND_READ;
    op->source = path_join(spec->shape.shared_dir, name);
    return replace_file(AT_FDCWD, op->source, text, strlen(text), S_IRUSR | S_IWUSR);
}

static bool make_sources(const LaunchSpec *spec, Graft *graft, Error *error)
{
    FOR_EACH (op, &graft->added) {
        if (op->is_copy && !is_kept(graft, op->path))
            return fail(error, "the guard needs a private copy of %s, which only a launch can make", op->path);
        if (op->kind == OP_COVER_DATA && !store_cover(spec, op))
            return fail(error, "cannot write %s: %s", op->source, strerror(errno));
    }
    return true;
}

static void stage_and_attach(const Launch *launch, const Graft *graft)
{
    const Jail *jail = &launch->jail;
    const Op *above = op_above(&present, graft->top);
    make_new_places(&graft->planned->rules);
    make_mask_files(graft->planned);
    if (above && above->rule && above->rule->kind == RULE_OWN && !above->from_host)
        own_files_add(launch->spec, above->source, path_relative(graft->top, above->path), graft->added.items);
    stage_into_jail(&launch->spec->shape, &(RunningJail){jail->mounts, jail->root, above, is_stale(jail, graft->top)},
                    &graft->added, &graft->kept);
}

/* A process that has joined a user namespace cannot leave it, so a child does the work. */
static bool attach_in_child(const Launch *launch, const Graft *graft, Error *error)
{
    AUTO_CLOSE const int messages = memory_file("", 0);
    const pid_t pid = stage_keep_root() ? fork() : -1;
    if (pid == 0) {
        messages_to(messages);
        stage_and_attach(launch, graft);
        _exit(0);
    }
    if (pid < 0)
        return fail(error, "cannot reach the jail's mounts: %s", strerror(errno));
    if (wait_for(pid) == 0)
        return true;
    AUTO_FREE char *message = lseek(messages, 0, SEEK_SET) == 0 ? first_message(messages) : NULL;
    return fail(error, "%s", message && *message ? message : "the process that mounts it was killed");
}

static bool is_replaced(const Graft *graft, const char *path)
{
    return path_within(path, graft->top) && !is_kept(graft, path);
}

static void update_ops(const Graft *graft)
{
    Ops ops = {0};
    FOR_EACH (op, &present)
        if (!is_replaced(graft, op->path))
            PUSH(&ops, *op);
    FOR_EACH (op, &graft->added)
        if (is_replaced(graft, op->path))
            PUSH(&ops, *op);
    if (ops.count)
        qsort(ops.items, ops.count, sizeof *ops.items, op_order);
    free(present.items);
    present = ops;
}

static void update_verdicts(View *view, const Graft *graft)
{
    View next = {0};
    FOR_EACH (verdict, &view->verdicts)
        if (!is_replaced(graft, verdict->path))
            PUSH(&next.verdicts, *verdict);
    FOR_EACH (verdict, &graft->planned->verdicts)
        if (path_within(verdict->path, graft->top))
            verdict_add(&next, *verdict);
    view->verdicts = next.verdicts;
}

static Watch with_stored_cover(const Graft *graft, Watch watch)
{
    if (!watch.cover || watch.cover->kind != OP_COVER_DATA)
        return watch;
    Op *cover = xmalloc(sizeof *cover);
    *cover = *op_at(&graft->added, watch.path);
    cover->source = path_join(JAIL_RUN_DIR, path_name(cover->source));
    watch.cover = cover;
    return watch;
}

/* A kept mount may now lie in a writable tree, and so need its first watch. */
static void update_watches(View *view, const Graft *graft)
{
    View next = {0};
    FOR_EACH (watch, &view->watches)
        if (!is_replaced(graft, watch->path))
            PUSH(&next.watches, *watch);
    FOR_EACH (watch, &graft->planned->watches)
        if (is_replaced(graft, watch->path) || (op_at(&graft->kept, watch->path) && !watch->cover))
            PUSH(&next.watches, with_stored_cover(graft, *watch));
    view->watches = next.watches;
}

static bool apply_graft(Launch *launch, const GuardPlan *guard, Graft *graft, Error *error)
{
    AUTO_CLOSE int covered = open_no_links(launch->jail.root, graft->top + 1, O_PATH | O_DIRECTORY, 0);
    if (!make_sources(launch->spec, graft, error) || !guard_extend(&launch->guard, guard, graft->top, error) ||
        !attach_in_child(launch, graft, error))
        return false;
    if (covered >= 0)
        PUSH(&launch->jail.covered, (JailTree){graft->top, take_fd(&covered)});
    update_ops(graft);
    update_verdicts(&launch->changeable->view, graft);
    update_watches(&launch->changeable->view, graft);
    return true;
}

bool graft(Launch *launch, const LaunchSpec *planned, const char *path, Error *error)
{
    if (!present.count)
        FOR_EACH (op, &launch->spec->view.ops)
            PUSH(&present, *op);
    if (is_as_planned(launch, &planned->view, path))
        return true;
    Graft change = plan_graft(&planned->view, path);
    const bool is_done = apply_graft(launch, &planned->guard, &change, error);
    if (is_done)
        secrets_release(launch, path);
    free(change.kept.items);
    free(change.added.items);
    return is_done;
}
