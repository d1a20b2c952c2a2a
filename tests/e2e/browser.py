"""Headless Chromium, in which no name resolves."""

import shutil

from harness import ROOT, run
from selenium import webdriver


def start_browser(width=1240, height=900):
    if not shutil.which("chromedriver"):
        install = 'source "$0"; install_packages chromium chromium-driver fonts-liberation'
        run("bash", "-c", install, ROOT / "scripts/common.sh")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium's sandbox refuses to run as root, which CI is.
    for flag in ("--headless", "--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    options.add_argument(f"--window-size={width},{height}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
