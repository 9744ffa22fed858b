/*
 * The values of each key of TYPE_CHOICE, as enumerations for policy_choice. keys.c checks at compile time that the
 * words here are those of keys.def, in the same order.
 */
#pragma once

// clang-format off
#define CHOICES_OF_SANDBOX_BACKEND(X) \
    X(BACKEND_AUTO, "auto") X(BACKEND_BWRAP, "bwrap") X(BACKEND_FIREJAIL, "firejail") X(BACKEND_LANDLOCK, "landlock")
#define CHOICES_OF_FILESYSTEM_MODE(X) X(FILESYSTEM_BLACKLIST, "blacklist") X(FILESYSTEM_WHITELIST, "whitelist")
#define CHOICES_OF_PROJECT_ACCESS(X) X(PROJECT_WRITE, "write") X(PROJECT_DRAFT, "draft") X(PROJECT_READ, "read")
#define CHOICES_OF_HOME_ACCESS(X) \
    X(HOME_WRITE, "write") X(HOME_READ, "read") X(HOME_TMPWRITE, "tmpwrite") X(HOME_RESTRICTED, "restricted")
#define CHOICES_OF_DRAFT_METHOD(X) X(DRAFT_AUTO, "auto") X(DRAFT_COPY, "copy")
#define CHOICES_OF_AUTORUN_GUARD(X) X(GUARD_OFF, "off") X(GUARD_WATCH, "watch") X(GUARD_LOCK, "lock")
#define CHOICES_OF_SECCOMP(X) \
    X(SECCOMP_LEVEL_OFF, "off") X(SECCOMP_LEVEL_HPC, "hpc") X(SECCOMP_LEVEL_TIGHT, "tight") \
    X(SECCOMP_LEVEL_STRICT, "strict")
#define CHOICES_OF_NETWORK_FILTER_MODE(X) \
    X(NETWORK_OPEN, "open") X(NETWORK_FILTERED, "filtered") X(NETWORK_PROXIED, "proxied") \
    X(NETWORK_ISOLATED, "isolated")
#define CHOICES_OF_NETWORK_FILTER_FALLBACK(X) \
    X(FALLBACK_OPEN, "open") X(FALLBACK_STRICTER, "stricter") X(FALLBACK_STRICT, "strict")
#define CHOICES_OF_NETWORK_MAIL_BLOCK(X) X(MAIL_OFF, "off") X(MAIL_AUTO, "auto") X(MAIL_ON, "on")
#define CHOICES_OF_KEY_BROKER(X) X(BROKER_OFF, "off") X(BROKER_AUTO, "auto") X(BROKER_REQUIRED, "required")
#define CHOICES_OF_SOURCE_SETTINGS(X) \
    X(SETTINGS_NONE, "none") X(SETTINGS_NPM, "npm") X(SETTINGS_PIP, "pip") X(SETTINGS_GH, "gh") X(SETTINGS_GIT, "git") \
    X(SETTINGS_HUGGINGFACE, "huggingface") X(SETTINGS_AWS, "aws") X(SETTINGS_GOOGLE, "google")
#define CHOICES_OF_SLURM_SCOPE(X) \
    X(SLURM_USER, "user") X(SLURM_PROJECT, "project") X(SLURM_SESSION, "session") X(SLURM_DISABLED, "disabled")
#define CHOICES_OF_JOB_NETWORK(X) X(JOB_NETWORK_OPEN, "open") X(JOB_NETWORK_FABRIC, "fabric") X(JOB_NETWORK_SAME, "same")
#define CHOICES_OF_CHAPERON_LOG_LEVEL(X) \
    X(LEVEL_DEBUG, "debug") X(LEVEL_INFO, "info") X(LEVEL_WARN, "warn") X(LEVEL_ERROR, "error")
#define CHOICES_OF_AUDIT(X) X(AUDIT_OFF, "off") X(AUDIT_ON, "on") X(AUDIT_REQUIRED, "required")
// clang-format on

#define CHOICE_NAME(name, word) name,
typedef enum { CHOICES_OF_SANDBOX_BACKEND(CHOICE_NAME) } BackendChoice;
enum { CHOICES_OF_FILESYSTEM_MODE(CHOICE_NAME) };
enum { CHOICES_OF_PROJECT_ACCESS(CHOICE_NAME) };
enum { CHOICES_OF_HOME_ACCESS(CHOICE_NAME) };
enum { CHOICES_OF_DRAFT_METHOD(CHOICE_NAME) };
enum { CHOICES_OF_AUTORUN_GUARD(CHOICE_NAME) };
enum { CHOICES_OF_SECCOMP(CHOICE_NAME) };
typedef enum { CHOICES_OF_NETWORK_FILTER_MODE(CHOICE_NAME) } NetworkMode;
enum { CHOICES_OF_NETWORK_FILTER_FALLBACK(CHOICE_NAME) };
enum { CHOICES_OF_NETWORK_MAIL_BLOCK(CHOICE_NAME) };
enum { CHOICES_OF_KEY_BROKER(CHOICE_NAME) };
typedef enum { CHOICES_OF_SOURCE_SETTINGS(CHOICE_NAME) } SourceSettings;
enum { CHOICES_OF_SLURM_SCOPE(CHOICE_NAME) };
enum { CHOICES_OF_JOB_NETWORK(CHOICE_NAME) };
enum { CHOICES_OF_CHAPERON_LOG_LEVEL(CHOICE_NAME) };
enum { CHOICES_OF_AUDIT(CHOICE_NAME) };
#undef CHOICE_NAME
