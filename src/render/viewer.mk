# The viewer's script and style, as strings in the renderer. A module follows those whose constants
# it uses as it loads.
VIEWER := src/render/viewer
VIEWER_MODULES := $(patsubst %,$(VIEWER)/%.js,settings profile totals trees chart views matches search \
    layout moves graph figures describe labels colours draw elements axis strip heatmap table captions page \
    embedding address steps cursor finder viewer main)

$(BUILD)/generated/viewer_assets.c: $(VIEWER)/embed $(VIEWER_MODULES) $(VIEWER)/viewer.css
	@mkdir -p $(@D)
	$(VIEWER)/embed fg_viewer_script $(VIEWER_MODULES) >$@
	$(VIEWER)/embed fg_viewer_style $(VIEWER)/viewer.css >>$@

$(BUILD)/generated/viewer_assets.o: $(BUILD)/generated/viewer_assets.c $(BUILD)/flags
	$(COMPILE) -c -o $@ $<

$(BUILD)/lib/render.a: $(BUILD)/generated/viewer_assets.o
