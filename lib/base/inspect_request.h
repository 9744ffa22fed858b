/* What the `inspect` helper can be asked. survey/findings.h describes its answers to a launch. */
#pragma once

/* A request starts with one of these. */
typedef enum {
    INSPECT_FOR_LAUNCH, /* then a subset of the Policy, whether this is the first launch, the inputs, a ScanRequest */
    INSPECT_REPOSITORY, /* then a directory; the answer is its work tree and common git directory, or empty texts */
    INSPECT_LOCATE,     /* survey/scan.h describes these two */
    INSPECT_REST,
    INSPECT_COMMANDS, /* then a watch; the answer is whether it could be read, and the commands in it */
} InspectRequest;
