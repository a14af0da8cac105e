/* Parameters and commands: the table's names for what operators and other processes may change and ask for.
 * A start or stop hook may call all of these. */
#ifndef TACTUS_PARAMS_H
#define TACTUS_PARAMS_H

#include <tactus/type.h>

TCT_BEGIN_DECLS

/* `variable` gets the present value now, and later ones between the ticks of `cycle`, on that cycle's thread. Those
 * that are set together change together. Only that cycle's tasks and hooks should read it, and nothing should write it.
 *
 * It is written to also while the runtime is stopped, so it must last until it is unbound, the cycle is removed or the
 * runtime is closed. But a binding that a start hook makes ends by itself, when that hook's task stops. blocking */
TCT_API enum tct_status tct_param_bind(struct tct_runtime *runtime, const char *cycle, const char *param,
                                       void *variable, size_t size, struct tct_error *error);

/* The same, if the table gives the parameter this very type, such as "float64[3]". blocking */
TCT_API enum tct_status tct_param_bind_typed(struct tct_runtime *runtime, const char *cycle, const char *param,
                                             void *variable, size_t size, const char *type, struct tct_error *error);

/* The same, if the parameter has the fields of a generated header's type. blocking */
TCT_API enum tct_status tct_param_bind_as(struct tct_runtime *runtime, const char *cycle, const char *param,
                                          void *variable, const struct tct_type_id *type, struct tct_error *error);

/* After TCT_OK, Tactus no longer writes to the variable. One that is not bound is no error. blocking */
TCT_API enum tct_status tct_param_unbind(struct tct_runtime *runtime, void *variable, struct tct_error *error);

/* Copies the present value, for a thread that is not a loop. blocking */
TCT_API enum tct_status tct_param_read(struct tct_runtime *runtime, const char *param, void *value, size_t size,
                                       struct tct_error *error);

/* The same, if the parameter has the fields of a generated header's type. blocking */
TCT_API enum tct_status tct_param_read_as(struct tct_runtime *runtime, const char *param, void *value,
                                          const struct tct_type_id *type, struct tct_error *error);

/* Gives every parameter's value, as a mapping by name, for free(). tct_params_set takes it unchanged. blocking */
TCT_API enum tct_status tct_params_get(struct tct_runtime *runtime, enum tct_format format, char **text,
                                       struct tct_error *error);

/* Sets the parameters in a YAML mapping such as "{kp: 70, kd: [2, 2, 1]}". Fields that are left out keep their values.
 * A key such as "leg.kp" sets one field. A blank text is refused. It returns once no tick can see the old values any
 * more.
 *
 * TCT_STUCK: the values are set, but the cycle that the error names has not ended its tick within `stop_timeout`, and
 * takes them when it does. After any other failure nothing has changed. blocking */
TCT_API enum tct_status tct_params_set(struct tct_runtime *runtime, const char *yaml, struct tct_error *error);

/* Gives a declared command its function, replacing any earlier one; what is queued already keeps that one. A task with
 * this function and context, dispatched to the command's cycle, is that command. `args` points at a value of the
 * command's type. blocking */
TCT_API enum tct_status tct_command_bind(struct tct_runtime *runtime, const char *command,
                                         int (*run)(void *context, const void *args, void *result), void *context,
                                         struct tct_error *error);

/* The same, if the command has the fields of a generated header's type, or has no type and `type` is NULL. blocking */
TCT_API enum tct_status tct_command_bind_as(struct tct_runtime *runtime, const char *command,
                                            int (*run)(void *context, const void *args, void *result), void *context,
                                            const struct tct_type_id *type, struct tct_error *error);

/* Returns the name of the cycle that a command goes to, which lasts until the close; or NULL if there is no such
 * command. rt-safe */
TCT_API const char *tct_command_cycle(struct tct_runtime *runtime, const char *command);

/* For a command that will not do what it was asked: `return tct_refuse("it has to stand first")`. Returns 1, and a peer
 * that called the command gets the first 127 bytes of `why` in its error. rt-safe */
TCT_API int tct_refuse(const char *why);

/* Queues a command, with its fields as a YAML mapping or with NULL for all zeros. It does not wait for the command to
 * run. blocking */
TCT_API enum tct_status tct_command_send(struct tct_runtime *runtime, const char *command, const char *yaml,
                                         struct tct_error *error);

TCT_END_DECLS

#endif
