#include "view/claims.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"

static int in_order(const void *left, const void *right)
{
    const Claim *a = left, *b = right;
    const int by_path = path_compare(a->place.path, b->place.path);
    const int by_rank = by_path ? by_path : rule_compare(a->rule, b->rule);
    return by_rank ? by_rank : (a->rule < b->rule) - (a->rule > b->rule);
}

/*
 * A jail could chmod a directory so that the next launch does not find the blocked file in it, and then chmod it back
 * from inside. So a directory of the user's that cannot be searched is blocked whole.
 */
static Resolved resolve_block(const PathMap *paths, const char *path)
{
    Resolved place = resolve(paths, path);
    if (place.problem != EACCES)
        return place;
    AUTO_FREE char *dir = xstrndup(place.path, place.reached);
    Resolved closed = resolve(paths, dir);
    const bool is_users = !closed.problem && closed.info.st_uid == paths->uid;
    resolved_free(is_users ? &place : &closed);
    return is_users ? closed : place;
}

static void claim_block_at(const PathMap *paths, Claims *claims, const Rule *rule, Resolved place)
{
    PUSH(claims, (Claim){rule, place, false});
    AUTO_STRINGS Strings aliases = mount_aliases(&paths->mounts, place.path);
    FOR_EACH (alias, &aliases)
        PUSH(claims, (Claim){rule, resolve_block(paths, *alias), false});
}

/* If a jail can change a link on the way to a hidden name, the places that the name led to before stay hidden too. */
static void claim_block(Rules *rules, Claims *claims, const Rule *rule)
{
    const Resolved place = resolve_block(rules->paths, rule->path);
    AUTO_FREE char *name = format("%s\n", rule->path);
    FOR_EACH (known, &rules->hidden_links)
        if (starts_with(*known, name) && !equal(*known + strlen(name), place.path))
            claim_block_at(rules->paths, claims, rule, resolve_block(rules->paths, *known + strlen(name)));
    if (!place.problem && planted_link(rules->paths, &place)) {
        AUTO_FREE char *pair = format("%s%s", name, place.path);
        strings_add_once(&rules->hidden_links, pair);
    }
    claim_block_at(rules->paths, claims, rule, place);
}

/* A grant in an option must work. One in a file gets only a warning, as the file may serve hosts that differ. */
static void refuse_grant(const Rule *rule, const char *reason, Strings *warnings)
{
    AUTO_FREE char *by = rule_text(rule);
    if (rule->origin.layer == LAYER_OPTION && !rule->automatic)
        die("%s: cannot grant %s: %s", by, rule->path, reason);
    if (rule->origin.layer > LAYER_ADMIN && !rule->automatic)
        strings_take(warnings, format("%s: %s is not granted: %s", by, rule->path, reason));
}

static char *grant_fault(const Rules *rules, const Claim *claim)
{
    const Resolved *place = &claim->place;
    const char *link = planted_link(rules->paths, place);
    if (link)
        return format("it leads through the link %s, which a jail could have made; if you mean %s, name that", link,
                      place->path);
    if (place->problem && !claim->to_be_made)
        return format("%s; check the name, or create it first%s", strerror(place->problem),
                      claim->rule->kind == RULE_WRITE ? ". If only compute nodes have it, use JOB_WRITABLE_PATHS" : "");
    if (path_within(place->path, "/proc") ||
        (path_within(place->path, "/dev") && !path_within(place->path, "/dev/shm") &&
         !path_within(place->path, "/dev/mqueue")))
        return xstrdup("the jail has its own /proc and /dev; pass a device with DEVICES");
    if (claim->rule->kind == RULE_WRITE && path_within(place->path, "/sys"))
        return xstrdup("/sys is always read-only");
    return NULL;
}

static bool on_the_way(const Rules *rules, const char *path)
{
    FOR_EACH (dir, &rules->new_dirs)
        if (path_within(*dir, path))
            return true;
    return false;
}

static void note_if_to_be_made(const Rules *rules, Claim *claim)
{
    if (!claim->place.problem)
        return;
    claim->place.info.st_mode = on_the_way(rules, claim->place.path) ? S_IFDIR : 0;
    FOR_EACH (file, &rules->new_files)
        if (equal(file->path, claim->place.path))
            claim->place.info.st_mode = S_IFREG;
    claim->to_be_made = claim->place.info.st_mode != 0;
}

/* We mount things of our own in these two, so they are granted entry by entry. */
static bool is_granted_in_pieces(const char *path)
{
    return equal(path, "/") || equal(path, "/run");
}

static Strings pieces_of(const PathMap *paths, const char *dir)
{
    const PathRecord *listing = path_ask(paths, PATH_NAMES, dir);
    Strings pieces = {0};
    if (listing->problem)
        die("cannot list %s: %s", dir, strerror(listing->problem));
    FOR_EACH (name, &listing->found) {
        AUTO_FREE char *piece = path_join(dir, *name);
        AUTO_FREE char *real = resolve_path(paths, piece);
        if (!is_granted_in_pieces(real))
            strings_add(&pieces, piece);
    }
    return pieces;
}

static void claim_grant(const Rules *rules, Claims *claims, const Rule *rule, const char *path, Strings *warnings)
{
    Claim claim = {rule, resolve(rules->paths, path), false};
    note_if_to_be_made(rules, &claim);
    AUTO_FREE char *fault = grant_fault(rules, &claim);
    if (!fault && !is_granted_in_pieces(claim.place.path)) {
        PUSH(claims, claim);
        return;
    }
    if (fault)
        refuse_grant(rule, fault, warnings);
    AUTO_STRINGS Strings pieces = fault ? (Strings){0} : pieces_of(rules->paths, claim.place.path);
    Rule *for_piece = pieces.count ? memcpy(xmalloc(sizeof *rule), rule, sizeof *rule) : NULL;
    FOR_EACH (piece, &pieces) {
        for_piece->automatic = true;
        claim_grant(rules, claims, for_piece, *piece, warnings);
    }
    resolved_free(&claim.place);
}

Claims claims_gather(Rules *rules, Strings *warnings)
{
    Claims claims = {0};
    FOR_EACH (rule, &rules->list) {
        if (rule_grants(rule))
            claim_grant(rules, &claims, rule, rule->path, warnings);
        else if (rule_hides(rule) || rule->kind == RULE_DENY)
            claim_block(rules, &claims, rule);
        else
            PUSH(&claims, (Claim){rule, resolve(rules->paths, rule->path), false});
    }
    FOR_EACH (claim, &claims)
        note_if_to_be_made(rules, claim);
    if (claims.count)
        qsort(claims.items, claims.count, sizeof(Claim), in_order);
    return claims;
}

void view_look_up(const PathMap *paths, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(paths, path);
    /* After an absent name, ".." can lead back to names that exist. Rules are also made for the resolved path. */
    if (found.problem && !equal(found.path, path))
        free(resolve_path(paths, found.path));
    Strings pieces = is_granted_in_pieces(found.path) ? pieces_of(paths, found.path) : (Strings){0};
    strings_free(&pieces);
}

void view_look_up_block(const PathMap *paths, const char *path)
{
    Claims claims = {0};
    claim_block_at(paths, &claims, NULL, resolve_block(paths, path));
    FOR_EACH (claim, &claims) {
        if (claim->place.problem && !equal(claim->place.path, path))
            view_look_up(paths, claim->place.path);
        resolved_free(&claim->place);
    }
    free(claims.items);
}
