/* Generates the bash and zsh completion scripts. */
#include "completion.h"

#include "fg/base/program.h"

/* How each shell completes a value, by the name that --help gives it. */
static const struct value_kind {
    const char *name;
    const char *bash;
    const char *zsh;
} value_kinds[] = {
    {"FILE", "_filedir", "_files"},
    {"DIR", "_filedir -d", "_files -/"},
    {"PID,...", "_pids", "_sequence _pids"},
};

static const struct value_kind *kind_of(const struct fg_option *option)
{
    static const struct value_kind free_text = {NULL, ":", " "};
    for (size_t i = 0; i < FG_COUNT(value_kinds); i++)
        if (strcmp(option->value, value_kinds[i].name) == 0)
            return &value_kinds[i];
    return &free_text;
}

static void add_choices(struct fg_buffer *text, const struct fg_option *option)
{
    for (const char *const *choice = option->choices; *choice; choice++)
        fg_buffer_printf(text, "%s%s", choice == option->choices ? "" : " ", *choice);
}

/* As a pattern of `case`. */
static void add_bash_spellings(struct fg_buffer *text, const struct fg_option *option)
{
    if (option->letter)
        fg_buffer_printf(text, "-%c%s", option->letter, option->name ? "|" : "");
    if (option->name)
        fg_buffer_printf(text, "--%s", option->name);
}

/* Hands the words from the first operand on to the completion of the command that it names. */
static void add_bash_command(struct fg_buffer *text, const struct fg_command *command)
{
    fg_buffer_add_text(text, "    local i start=0\n"
                             "    for ((i = 1; i <= cword && !start; i++)); do\n"
                             "        case ${words[i]} in\n");
    for (size_t i = 0; i < command->option_count; i++) {
        if (!fg_option_needs_value(&command->options[i]))
            continue;
        fg_buffer_add_text(text, "        ");
        add_bash_spellings(text, &command->options[i]);
        fg_buffer_add_text(text, ") ((i++)) ;;\n");
    }
    fg_buffer_add_text(text, "        --) ((i == cword)) || start=$((i + 1)) ;;\n"
                             "        -*) ;;\n"
                             "        *) start=$i ;;\n"
                             "        esac\n"
                             "    done\n"
                             "    if ((start)); then\n"
                             "        COMP_WORDS=(\"${words[@]}\") COMP_CWORD=$cword\n"
                             "        _command_offset $start\n"
                             "        return\n"
                             "    fi\n");
}

static void add_bash_value(struct fg_buffer *text, const struct fg_option *option)
{
    fg_buffer_add_text(text, "    ");
    add_bash_spellings(text, option);
    if (option->choices) {
        fg_buffer_add_text(text, ") COMPREPLY=($(compgen -W '");
        add_choices(text, option);
        fg_buffer_add_text(text, "' -- \"$cur\")); return ;;\n");
    } else {
        fg_buffer_printf(text, ") %s; return ;;\n", kind_of(option)->bash);
    }
}

/* It uses the functions of the bash-completion package, which is also what loads it. */
static void add_bash(struct fg_buffer *text, const struct fg_command *command)
{
    fg_buffer_printf(text,
                     "_%s() {\n"
                     "    local cur prev words cword split\n"
                     "    _init_completion -s || return\n",
                     fg_program.name);
    if (command->stops_at_operand)
        add_bash_command(text, command);
    fg_buffer_add_text(text, "    case $prev in\n");
    for (size_t i = 0; i < command->option_count; i++)
        if (fg_option_needs_value(&command->options[i]))
            add_bash_value(text, &command->options[i]);
    fg_buffer_add_text(text, "    esac\n"
                             "    $split && return\n"
                             "    [[ $cur == -* ]] || { _filedir; return; }\n"
                             "    COMPREPLY=($(compgen -W '");
    for (size_t i = 0; i < command->option_count; i++) {
        const struct fg_option *option = &command->options[i];
        if (option->name)
            fg_buffer_printf(text, " --%s%s", option->name,
                             fg_option_needs_value(option) ? "=" : "");
        else if (option->letter)
            fg_buffer_printf(text, " -%c", option->letter);
    }
    fg_buffer_printf(text,
                     "' -- \"$cur\"))\n"
                     "    [[ ${COMPREPLY-} != *= ]] || compopt -o nospace\n"
                     "}\n"
                     "complete -F _%s %s\n",
                     fg_program.name, fg_program.name);
}

/* Within single quotes, and within a specification for _arguments. */
static void add_zsh_text(struct fg_buffer *text, const char *words)
{
    for (; *words; words++) {
        if (*words == '\'')
            fg_buffer_add_text(text, "'\\''");
        else
            fg_buffer_printf(text, "%s%c", strchr("[]:\\", *words) ? "\\" : "", *words);
    }
}

/* Ends the specification whose name has just been added. */
static void add_zsh_meaning(struct fg_buffer *text, const struct fg_option *option)
{
    fg_buffer_add_byte(text, '[');
    add_zsh_text(text, option->help);
    fg_buffer_add_byte(text, ']');
    if (option->value) {
        fg_buffer_add_text(text, fg_option_needs_value(option) ? ":" : "::");
        add_zsh_text(text, option->value);
        fg_buffer_printf(text, ":%s", option->choices ? "(" : kind_of(option)->zsh);
        if (option->choices) {
            add_choices(text, option);
            fg_buffer_add_byte(text, ')');
        }
    }
    fg_buffer_add_text(text, "' \\\n");
}

/* The "*" before each option lets it be given again. */
static void add_zsh(struct fg_buffer *text, const struct fg_command *command)
{
    fg_buffer_printf(text, "#compdef %s\n_arguments -s -S %s: \\\n", fg_program.name,
                     command->stops_at_operand ? "-A '-*' " : "");
    for (size_t i = 0; i < command->option_count; i++) {
        const struct fg_option *option = &command->options[i];
        bool is_optional = option->value && !fg_option_needs_value(option);
        if (option->letter) {
            fg_buffer_printf(text, "    '*-%c%s%s", option->letter,
                             fg_option_needs_value(option) ? "+" : "", is_optional ? "-" : "");
            add_zsh_meaning(text, option);
        }
        if (option->name) {
            fg_buffer_printf(text, "    '*--%s%s%s", option->name, option->value ? "=" : "",
                             is_optional ? "-" : "");
            add_zsh_meaning(text, option);
        }
    }
    fg_buffer_printf(text, "    '%s'\n",
                     command->stops_at_operand ? "*::command:_normal" : "*:file:_files");
}

bool fg_add_completion(struct fg_buffer *text, const struct fg_command *command, const char *shell)
{
    if (strcmp(shell, "bash") == 0)
        add_bash(text, command);
    else if (strcmp(shell, "zsh") == 0)
        add_zsh(text, command);
    else
        return false;
    return true;
}
