# A lab is a folder with a README and a script named `run`, which works in BUILD/labs/NAME.

LABS := $(patsubst labs/%/run,%,$(wildcard labs/*/run))

run_lab = FG_BUILD='$(abspath $(BUILD))' labs/$(1)/run

.PHONY: labs $(LABS:%=lab-%)
# One after another, whatever -j says: each would disturb the others' measurements.
labs: all ## run every lab; lab-NAME runs one
	@$(foreach lab,$(LABS),$(call run_lab,$(lab)) &&) true

$(LABS:%=lab-%): lab-%: all
	@$(call run_lab,$*)
