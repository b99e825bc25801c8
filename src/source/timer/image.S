/* The agent's file, as data. */
    .section .rodata
    .globl fg_agent_image, fg_agent_image_end
fg_agent_image:
    .incbin AGENT_FILE
fg_agent_image_end:

    .section .note.GNU-stack, "", %progbits
