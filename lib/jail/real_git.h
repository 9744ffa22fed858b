/* For our programs inside a jail: the git that is not our stub. */
#pragma once

/* The first in `dirs`, a list like PATH, or else in the system's directories. Dies if there is none. The caller frees.
 */
char *find_real_git(const char *dirs);
