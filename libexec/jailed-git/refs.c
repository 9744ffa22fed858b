/* Decides what becomes of each of a draft's references. */
#include <ctype.h>
#include <string.h>

#include "apply.h"

static bool is_branch(const char *ref)
{
    return starts_with(ref, "refs/heads/");
}

static bool is_tag(const char *ref)
{
    return starts_with(ref, "refs/tags/");
}

static bool is_remote(const char *ref)
{
    return starts_with(ref, "refs/remotes/");
}

static const char *packed_refs(const char *view)
{
    AUTO_FREE char *path = path_join(view, "packed-refs");
    Buf text = {0};
    buf_text(&text, "\n");
    (void)read_file(AT_FDCWD, path, SIZE_MAX / 2, &text);
    return text.data;
}

/* In an overlay, a loose reference of the project's can hide a newer value that the draft has packed. */
static void uncover_packed_refs(const Repo *repo)
{
    const char *before = packed_refs(repo->base_view);
    AUTO_STRINGS Strings lines = split(packed_refs(repo->own_view), "\n");
    FOR_EACH (line, &lines) {
        const char *ref = *line + strcspn(*line, " ") + (strchr(*line, ' ') != NULL);
        AUTO_FREE char *whole_line = format("\n%s\n", *line);
        AUTO_FREE char *loose = path_join(repo->draft_view, ref);
        if (starts_with(ref, "refs/") && !strstr(ref, "..") && has_file(repo->draft_view, ref) &&
            !has_file(repo->own_view, ref) && !strstr(before, whole_line) && !remove_tree(AT_FDCWD, loose))
            die_errno("cannot remove %s", loose);
    }
}

/* Symbolic references, the stash and those of one work tree are left out. */
static Map refs_in(Git git)
{
    AUTO_BUF Buf out = git_must(git, WORDS("for-each-ref", "--format=%(objectname) %(refname) %(symref)"));
    AUTO_STRINGS Strings lines = split(out.data, "\n");
    Map refs = {0};
    FOR_EACH (line, &lines) {
        const Strings words = split(*line, " ");
        const char *ref = words.count == 2 ? words.items[1] : NULL;
        if (ref && !equal(ref, "refs/stash") && !starts_with(ref, "refs/bisect/") &&
            !starts_with(ref, "refs/rewritten/") && !starts_with(ref, "refs/worktree/"))
            map_set(&refs, ref, words.items[0]);
    }
    return refs;
}

/* Without a record of the start, a reference that only the draft has changed still has its first value. */
static void guess_base(Repo *repo)
{
    FOR_EACH (ref, &repo->real.names)
        if (equal(change_to(repo, format("/%s", *ref)), "quiet") && has_file(repo->git.dir, *ref))
            map_set(&repo->base, *ref, map_get(&repo->real, *ref));
}

void read_refs(Repo *repo)
{
    uncover_packed_refs(repo);
    repo->real = refs_in(repo->git);
    repo->draft = refs_in(in_view(repo->git, repo->draft_view));
    if (!is_dir(repo->base_view)) {
        guess_base(repo);
        return;
    }
    open_view(repo->base_view, repo->git.dir);
    repo->base = refs_in(in_view(repo->git, repo->base_view));
}

/* For a branch that both sides have. */
static RefVerdict judge_branch(Git git, const char *ref, const char *old, const char *new, const char *now)
{
    if (*old && is_ancestor(git, new, old))
        return REF_ASIDE;
    if (is_ancestor(git, new, now))
        return REF_NOTHING;
    if (strstr(git_text(git, WORDS("rev-list", "-g", ref, "--")), new))
        return REF_OUTSIDE;
    const bool draft_only_adds = is_ancestor(git, old, new);
    /* The draft would bring back commits that were taken off the branch outside. */
    if (draft_only_adds && !is_ancestor(git, old, now))
        return REF_ASIDE;
    return is_ancestor(git, now, new) ? REF_SET : draft_only_adds ? REF_MERGE : REF_ASIDE;
}

RefVerdict judge(const Repo *repo, const char *ref)
{
    const char *old = map_get(&repo->base, ref), *new = map_get(&repo->draft, ref), *now = map_get(&repo->real, ref);
    if (equal(new, old) || equal(new, now))
        return REF_NOTHING;
    if (!is_whole(repo->git, new))
        return REF_BROKEN;
    if (!*now)
        return REF_SET;
    if (is_remote(ref))
        return equal(now, old) || is_ancestor(repo->git, now, new) ? REF_SET : REF_NOTHING;
    return is_tag(ref) ? REF_ASIDE : judge_branch(repo->git, ref, old, new, now);
}

const char *reflog_message(const Repo *repo)
{
    return format("agent-sandbox: apply draft-%s", repo->id);
}

#define UPDATE_REF(repo, ref, object)                                                                                  \
    WORDS("update-ref", "-m", reflog_message(repo), ref, object, map_get(&(repo)->real, ref))

/* False if the reference has changed since we read it. */
static bool set_ref(Repo *repo, const char *ref, const char *object)
{
    if (!git_works(repo->git, UPDATE_REF(repo, ref, object)))
        return false;
    map_set(&repo->real, ref, object);
    return true;
}

void must_set_ref(Repo *repo, const char *ref, const char *object)
{
    git_must(repo->git, UPDATE_REF(repo, ref, object));
    map_set(&repo->real, ref, object);
}

/* The name without "refs/" and its kind. */
static const char *own_name(const char *ref)
{
    const char *slash = starts_with(ref, "refs/") ? strchr(ref + strlen("refs/"), '/') : NULL;
    return slash ? slash + 1 : ref;
}

const char *make_side_ref(Repo *repo, const char *ref, const char *object)
{
    AUTO_FREE char *plain = format("%s.draft-%s", own_name(ref), repo->id);
    for (char *at = plain; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._", *at))
            *at = '-';
    for (unsigned number = 1;; number++) {
        const char *name = format("%s%.0u", plain + strspn(plain, "-."), number > 1 ? number : 0);
        const char *side = format("refs/%s/%s", is_tag(ref) ? "tags" : "heads", name);
        if (!*map_get(&repo->real, side))
            must_set_ref(repo, side, object);
        if (equal(map_get(&repo->real, side), object))
            return name;
    }
}

void put_aside(Repo *repo, const char *ref, const char *object, const char *reason)
{
    const char *name = make_side_ref(repo, ref, object);
    if (is_tag(ref)) {
        tell(repo, "conflict", "%s %s, so the draft's is the tag %s", short_name(ref), reason, name);
        return;
    }
    const bool must_switch = is_branch(ref) && !*map_get(&repo->checked_out, ref);
    const bool is_rewritten = !is_ancestor(repo->git, map_get(&repo->base, ref), object);
    const char *now = map_get(&repo->real, ref);
    const bool is_unrelated = *now && !git_works(repo->git, WORDS("merge-base", now, object));
    tell(repo, "conflict", "%s %s, so the draft's is the branch %s. To merge it: %sgit merge %s%s%s", short_name(ref),
         reason, name, must_switch ? format("git switch %s && ", short_name(ref)) : "",
         is_unrelated ? "--allow-unrelated-histories " : "", name,
         is_rewritten ? format("; to take it instead of yours: git reset --keep %s", name) : "");
}

void bring_ref(Repo *repo, const char *ref, RefVerdict verdict)
{
    const char *new = map_get(&repo->draft, ref), *now = map_get(&repo->real, ref);
    const bool has_moved = !equal(now, map_get(&repo->base, ref));
    if (verdict == REF_BROKEN)
        tell(repo, "conflict", "%s stays in the draft, as it needs objects that the project no longer has",
             short_name(ref));
    else if (verdict == REF_MERGE || verdict == REF_ASIDE)
        put_aside(repo, ref, new, has_moved ? "has changed in the project too" : "was rewritten in the draft");
    else if (verdict == REF_SET && !set_ref(repo, ref, new))
        put_aside(repo, ref, new, "could not be written");
    else if (verdict == REF_SET && !is_remote(ref))
        tell(repo, "done", *now ? "fast-forwarded %s to %.12s" : "created %s at %.12s", short_name(ref), new);
}

void bring_other_refs(Repo *repo)
{
    FOR_EACH (ref, &repo->draft.names) {
        const char *new = map_get(&repo->draft, *ref), *place = map_get(&repo->checked_out, *ref);
        if (!*place)
            bring_ref(repo, *ref, judge(repo, *ref));
        else if (equal(place, BEING_REBASED) && !equal(new, map_get(&repo->base, *ref)) &&
                 !equal(new, map_get(&repo->real, *ref)))
            put_aside(repo, *ref, new, "is being rebased here");
    }
}

/* Stashes are only added. One that the draft dropped is still the user's. */
void bring_stashes(const Repo *repo)
{
    const Strings *list = WORDS("rev-list", "-g", "refs/stash", "--");
    const char *known = format("%s %s", git_text(repo->git, list), git_text(in_view(repo->git, repo->base_view), list));
    AUTO_STRINGS Strings entries =
        split(git_text(in_view(repo->git, repo->draft_view), WORDS("log", "-g", "--format=%H %gs", "refs/stash", "--")),
              "\n");
    for (size_t i = entries.count; i--;) {
        const char *entry = entries.items[i], *object = xstrndup(entry, strcspn(entry, " "));
        const char *message = entry + strlen(object) + (entry[strlen(object)] != '\0');
        if (strstr(known, object))
            continue;
        if (!is_whole(repo->git, object)) {
            tell(repo, "conflict", "a stash stays in the draft, as it needs objects that the project no longer has");
            continue;
        }
        git_must(repo->git, WORDS("update-ref", "--create-reflog", "-m", message, "refs/stash", object));
        tell(repo, "done", "added the stash '%s'", message);
    }
}

/* A reference goes only if the project has not moved it, and another one keeps its commits. */
static bool may_delete(const Repo *repo, const char *ref, const char *now)
{
    return equal(now, map_get(&repo->base, ref)) && !*map_get(&repo->checked_out, ref) &&
           equal(git_text(repo->git, WORDS("cat-file", "-t", now)), "commit") &&
           equal(git_text(repo->git, WORDS("for-each-ref", "--count=2", "--contains", now, "--format=x", "refs/heads",
                                           "refs/tags", "refs/remotes")),
                 "x\nx");
}

static void delete_ref(const Repo *repo, const char *ref, const char *now)
{
    if (may_delete(repo, ref, now)) {
        git_must(repo->git, WORDS("update-ref", "-d", ref, now));
        if (!is_remote(ref))
            tell(repo, "done", "deleted %s, which was at %.12s", short_name(ref), now);
    } else if (is_branch(ref) || is_tag(ref)) {
        tell(repo, "conflict",
             "the draft deleted %s, which is kept as it is in use or may hold your work. To delete it: git %s %s",
             short_name(ref), is_tag(ref) ? "tag -d" : "branch -D", quoted(own_name(ref)));
    }
}

void delete_refs(const Repo *repo)
{
    FOR_EACH (ref, &repo->base.names)
        if (!*map_get(&repo->draft, *ref) && *map_get(&repo->real, *ref))
            delete_ref(repo, *ref, map_get(&repo->real, *ref));
}
