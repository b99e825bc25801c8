# The viewer's tests, tests/browser/*.test.js, which `make test` runs too.

.PHONY: test-browser
test-browser: all ## test the viewer in headless Chromium
	@ONLY='^tests/browser/.*$(ONLY)' tests/run $(BUILD)
