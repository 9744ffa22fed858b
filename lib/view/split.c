#include "view/split.h"

#include <stdlib.h>

#include "base/path.h"
#include "view/claims.h"

static bool has_op(const Ops *ops, const char *path)
{
    FOR_EACH (op, ops)
        if (equal(op->path, path))
            return true;
    return false;
}

/* A link is copied, since its target has its own verdict. Sockets and their like are left out. */
static void share(const View *view, const char *path, Ops *ops)
{
    const PathRecord *found = path_ask(view->rules.paths, PATH_INFO, path);
    const Verdict verdict = view_verdict(view, path);
    const mode_t type = found->problem ? 0 : found->info.st_mode & S_IFMT;
    const bool is_dir = type == S_IFDIR || strings_have(&view->rules.new_dirs, path);
    if (has_op(ops, path) || !verdict_is_shown(&verdict))
        return;
    if (type == S_IFLNK && found->found.count)
        PUSH(ops, (Op){.kind = OP_SYMLINK, .path = path, .source = *found->found.items});
    else if (type == S_IFREG || is_dir)
        PUSH(ops, (Op){.kind = verdict.access == ACCESS_WRITE ? OP_BIND_WRITE : OP_BIND_READ,
                       .path = path,
                       .source = path,
                       .access = verdict.access,
                       .from_host = true,
                       .is_dir = is_dir,
                       .rule = verdict.rule});
}

static void copy(const View *view, const NewFile *file, Ops *ops)
{
    const Verdict verdict = view_verdict(view, file->path);
    if (!has_op(ops, file->path) && verdict_is_shown(&verdict))
        PUSH(ops, (Op){.kind = OP_FILE,
                       .path = file->path,
                       .source = file->content,
                       .access = ACCESS_PRIVATE,
                       .rule = verdict.rule});
}

static Ops split_ops(const View *view, const Split *split)
{
    const Rule *own = split->own;
    Ops ops = {0};
    FOR_EACH (op, &view->ops)
        if (!equal(op->path, own->path) && !equal(op->path, split->secret))
            PUSH(&ops, *op);
    PUSH(&ops, (Op){.kind = OP_BIND_WRITE,
                    .path = own->path,
                    .source = own->source,
                    .access = ACCESS_PRIVATE,
                    .is_dir = true,
                    .rule = own});
    FOR_EACH (path, split->shared)
        share(view, *path, &ops);
    for (size_t i = 0; i < split->copy_count; i++)
        copy(view, &split->copies[i], &ops);
    qsort(ops.items, ops.count, sizeof(Op), op_order);
    return ops;
}

/* The watches of covers point at the old operations, and are made again. */
static void drop_watches(View *view, const char *secret)
{
    size_t kept = 0;
    FOR_EACH (watch, &view->watches)
        if (!watch->cover && !equal(watch->path, secret))
            view->watches.items[kept++] = *watch;
    view->watches.count = kept;
}

void view_split(View *view, const Split *split)
{
    const Verdict verdict = view_verdict(view, split->own->path);
    if (verdict.access != ACCESS_READ && verdict.access != ACCESS_WRITE)
        return;
    const Ops ops = split_ops(view, split);
    drop_watches(view, split->secret);
    free(view->ops.items);
    view->ops = ops;
    view_relate_ops(view);
}
