/* The execution service. Each request has a thread, and each execution a launcher of its own. */
#pragma once

#include <jansson.h>

#include "plan/plan.h"

#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

/* settings.c: fixed before the first thread starts. */
typedef struct {
    const char *socket, *listen, *tls_cert, *tls_key, *key_file, *database;
    const char *data_dir;
    const char *scratch_dir; /* a directory for each execution, and the empty project */
    Strings roots;
    bool allows_network;
    uint64_t concurrency, queue, agents, rate, grace_ms;
    Strings jail_options;
    const Plan *plan; /* the Plan for those options, used only to check requests */
    json_t *languages, *detector;
} Settings;
extern Settings settings;

void settings_load(int argc, char **argv);

/* Why a request is not served. */
typedef struct {
    unsigned status;
    const char *code;
    Error why;
} Refusal;
#define REFUSE(refusal, status_, code_, ...)                                                                           \
    ((refusal)->status = (status_), (refusal)->code = (code_), fail(&(refusal)->why, __VA_ARGS__))

/* record.c */
const char *text_at(const json_t *object, const char *name);
void strings_add_json(Strings *list, const json_t *array);
void add_event(json_t *events, const char *type, const char *detail);
void set_time(json_t *record, const char *name);

/* clients.c */
enum { HASH_TEXT_SIZE = 65 };
typedef struct {
    char hash[HASH_TEXT_SIZE];
    double tokens;
    int64_t refilled;
} Client;

void clients_load(void);
/* NULL for a key that is not known. */
Client *client_for(const char *key);
bool client_may_ask(Client *client);
void sha256_text(const char *text, char hash[HASH_TEXT_SIZE]);

/* spec.c: what a request asks to run, checked against the service's policy. */
typedef struct {
    json_t *body;
    const char *language_name, *code; /* in `body` */
    const json_t *language;
    bool is_agent;
    uint64_t timeout_ms;
    Strings options; /* for the launcher */
    Strings environment;
} ExecutionSpec;

bool execution_spec_read(const Buf *body, ExecutionSpec *spec, Refusal *refusal);
void execution_spec_free(ExecutionSpec *spec);

/* detector.c: adds to `events`, and gives the type of a critical one, or NULL. */
const char *detect(const char *code, json_t *events);

/* metrics.c */
void metric_add(const char *name, const char *labels, double amount);
void metrics_note(const json_t *record, size_t code_size);
char *metrics_text(void);
