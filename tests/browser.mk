# The viewer's tests, tests/browser/*.test.js, which `make test` runs too.
# ONLY=firefox picks one browser, and ONLY=search.test.js:chromium one file in one browser.

.PHONY: test-browser
test-browser: all ## test the viewer in headless Chromium and Firefox
	@ONLY='^tests/browser/.*$(ONLY)' tests/run $(BUILD)
