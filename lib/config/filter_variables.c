/*
 * A jail chooses the values of these variables, and they reach a site's wrapper, Slurm's programs and the shell that
 * starts a job, all of which run outside. So no name is accepted that one of those is known to act on.
 */
#include "config/filter_variables.h"

#include "base/environment.h"

static const struct {
    const char *reason, *patterns;
} never[] = {
    {"Slurm or a job's start-up acts on it", "SLURM* SBATCH_* SALLOC_* SRUN_* SQUEUE_* SACCT* SCANCEL_* SCONTROL_* "
                                             "SINFO_* SPANK_* _* PMI* PALS_* OMPI_* MUNGE* "
                                             "CUDA_MPS_* *_VISIBLE_DEVICES ENVIRONMENT HOSTNAME"},
    {"agent-sandbox acts on it", "SANDBOX_* AGENT_SANDBOX_* BWRAP XDG_* HOME USER LOGNAME"},
    {"it chooses files that programs load or write",
     "*PATH LD_* GLIBC_* MALLOC_* GCONV_* LANG LANGUAGE LC_* TZ TZDIR TMP TEMP TMPDIR HOSTALIASES RES_OPTIONS "
     "LOCALDOMAIN RESOLV_* KRB5* OPENSSL_* SSL* CURL_* GIT_* *_proxy/i TERMINFO* PAGER EDITOR VISUAL"},
    {"a shell or an interpreter acts on it",
     "BASH* ENV SHELL SHELLOPTS IFS PS[0-4] PROMPT_COMMAND GLOBIGNORE EXECIGNORE POSIX* PWD OLDPWD ZDOTDIR PYTHON* "
     "PERL* LUA* RUBY* GEM_* NODE_OPTIONS TCL* *JAVA*_OPTIONS LMOD_CMD LMOD_DIR LMOD_PKG LMOD_RC MODULESHOME "
     "MODULES_* MODULERCFILE"},
};

bool filter_variable_valid(const char *name, Error *error)
{
    if (!env_name_valid(name))
        return fail(error, "SLURM_FILTER_VARIABLES takes whole names, which '%.*s' is not",
                    (int)strnlen(name, strcspn(name, "=")), name);
    for (size_t i = 0; i < COUNT(never); i++) {
        AUTO_STRINGS Strings patterns = split(never[i].patterns, " ");
        FOR_EACH (pattern, &patterns)
            if (env_pattern_matches(*pattern, name))
                return fail(error, "SLURM_FILTER_VARIABLES cannot hold %.100s, because %s outside the jail; remove it",
                            name, never[i].reason);
    }
    return true;
}
