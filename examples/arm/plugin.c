/* The controller as a plugin, for `tactus replay`. */
#include "arm.h"

enum tct_status tct_plugin_bind(struct tct_runtime *runtime, struct tct_error *error)
{
    return PART.bind(runtime, error);
}
