/* What the file of PHP's engine says about it. */
#ifndef FG_RUNTIME_PHP_ENGINE_H
#define FG_RUNTIME_PHP_ENGINE_H

#include "fg/language/php.h"
#include "fg/target/target.h"

/* The addresses are the module's, but for those of the layout. */
struct fg_php_engine {
    struct fg_module *module;
    uint64_t bias;
    struct fg_php_layout layout;

    struct fg_named_symbol evaluator;      /* execute_ex */
    struct fg_named_symbol cold_evaluator; /* the part of it that the compiler has moved away */
    struct fg_named_symbol call_function;  /* zend_call_function */
    struct fg_named_symbol execute;        /* zend_execute */
    struct fg_named_symbol resume;         /* zend_generator_resume */
    struct fg_named_symbol fiber_switch;   /* zend_fiber_switch_context */

    /* The evaluator's first jump to the code of an instruction; 0 if it calls that code instead. */
    uint64_t dispatch;
    uint64_t frame_size; /* of the evaluator, without its return address */
    bool has_frame_pointer;
};

static inline bool fg_php_symbol_holds(struct fg_named_symbol symbol, uint64_t address)
{
    return address - symbol.address < symbol.size;
}

static inline bool fg_php_is_evaluator(const struct fg_php_engine *engine,
                                       const struct fg_module *module, uint64_t address)
{
    return module == engine->module && (fg_php_symbol_holds(engine->evaluator, address) ||
                                        fg_php_symbol_holds(engine->cold_evaluator, address));
}

/* Returns why the engine's frames cannot be read, or NULL. */
const char *fg_php_engine_read(struct fg_php_engine *engine, struct fg_target *target,
                               struct fg_module *module, uint64_t bias);

#endif
