/* The only texts that are ever signed: git's commit and tag objects. The bytes are hostile. */
#pragma once

#include "base/text.h"

/*
 * Whether the bytes are an unsigned commit or tag, as git gives one to its signing program. If so, `name` gets
 * "commit of tree ID" or "tag NAME"; otherwise `error` says what is wrong. `object` ends with a NUL, as every Buf does.
 */
bool git_object_check(const Buf *object, Buf *name, Error *error);
