/*
 * Which rule wins when several name the same path. Between different paths the deepest rule wins, except that nothing
 * beneath a binding block or a denial can lift it: see view_forbids.
 */
#include "view/rules.h"

#define KIND(name) (1U << RULE_##name)

typedef enum {
    BINDING,   /* an admin's, or one that the jail cannot work without */
    ORDINARY,  /* from a person's settings, or a protection of ours */
    AUTOMATIC, /* something that we show without being asked */
    FILTERING, /* the same, but it is a copy from which secrets were taken out */
} Standing;

/* The first step that fits a rule is its rank, and an earlier step wins. */
static const struct {
    const char *name;
    Standing standing;
    unsigned kinds;
    const char *reason;
} steps[] = {
    {"binding block", BINDING, KIND(HIDE) | KIND(SECRET), "Nothing may show what the admin hides, or our own state."},
    {"/proc and /dev", BINDING, KIND(PROC) | KIND(DEV), "The host's would show other processes and every device."},
    {"binding file", BINDING, KIND(FILE), "It covers a blacklisted device, which no grant may bring back."},
    {"binding directory", BINDING, KIND(SCRATCH) | KIND(EMPTY) | KIND(OWN),
     "A grant must not put the host's directory in place of a private one that is required."},
    {"binding grant", BINDING, KIND(READ), "When the admin makes home read-only, --rw must not make it writable."},
    {"block", ORDINARY, KIND(HIDE), "If a person both hides and grants a path, hiding it is the safe reading."},
    {"cover", ORDINARY, KIND(COVER), "Granting a mailer must not bring back the real one."},
    {"cleaned copy", ORDINARY, KIND(FILE), "Granting a settings file must not show the secrets that were taken out."},
    {"person's grant", ORDINARY, KIND(READ) | KIND(WRITE),
     "Naming a path is how a person asks for a credential or a guarded file. See compare_grants."},
    {"secret", ORDINARY, KIND(SECRET), "Credentials stay hidden from everything that nobody asked for by name."},
    {"protection", ORDINARY, KIND(PROTECT), "A guarded file stays read-only under our own automatic grants."},
    {"scratch directory", ORDINARY, KIND(SCRATCH), "A private /tmp must not be replaced by something we add."},
    {"empty directory", ORDINARY, KIND(EMPTY), "It shows less than anything below."},
    {"directory of ours", ORDINARY, KIND(OWN), "The temporary home and private caches replace the host's."},
    {"device", ORDINARY, KIND(DEVICE), "A device needs a mount that allows devices, which a grant's does not."},
    {"followed copy", FILTERING, KIND(FILE), "Nobody asked for the file, so it shows only without its secrets."},
    {"automatic write", AUTOMATIC, KIND(WRITE), "An agent's state stays writable if it is also a toolchain."},
    {"automatic read", AUTOMATIC, KIND(READ), "The real file is better than a copy of it."},
    {"plain copy", AUTOMATIC, KIND(FILE), "A copy with nothing taken out is needed only where nothing shows the file."},
    {"kept directory", AUTOMATIC, KIND(OWN), "If it cannot show the user's installations, it must not hide them."},
    {"denial", ORDINARY, KIND(DENY), "It already limits every grant above, so it acts itself only if none applies."},
};

/* A rule that fits no step loses to all others. */
static size_t step_of(const Rule *rule)
{
    const Standing standing = rule->binding     ? BINDING
                              : rule->filters   ? FILTERING
                              : rule->automatic ? AUTOMATIC
                                                : ORDINARY;
    size_t step = 0;
    while (step < COUNT(steps) && (steps[step].standing != standing || !(steps[step].kinds & 1U << rule->kind)))
        step++;
    return step;
}

/* The later layer wins, so that an option overrides a file. Within a layer, read-only wins over writable. */
static int compare_grants(const Rule *a, const Rule *b)
{
    const int by_layer = (int)b->origin.layer - (int)a->origin.layer;
    return by_layer ? by_layer : (b->kind == RULE_READ) - (a->kind == RULE_READ);
}

int rule_compare(const Rule *a, const Rule *b)
{
    const int by_step = (int)step_of(a) - (int)step_of(b);
    return by_step || !rule_grants(a) || a->binding || a->automatic ? by_step : compare_grants(a, b);
}
