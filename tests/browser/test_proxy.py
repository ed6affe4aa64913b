"""Two servers behind nginx: each visitor stays on one, with its uploads."""

import os
import signal
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks import driving
from benchmarks.load import process_tree
from explorer.proxy import find_nginx


def is_running(process_id):
    status = Path(f"/proc/{process_id}/stat")
    return status.exists() and status.read_text().rpartition(")")[2].split()[0] != "Z"


def test_visitors_are_shared_out_and_each_stays_with_its_upload(browser):
    if not find_nginx():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("nginx is not installed")
    with driving.serving(driving.BEHIND_NGINX) as address:
        pages = {name: driving.new_page(browser) for name in ("apples", "pears")}
        for name, page in pages.items():
            page.goto(address)
            driving.wait_for_tree(page)
            content = f"{name},y\n".encode() + b"1,a\n2,b\n" * 20
            file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": content}
            with driving.redrawing(page):
                page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(file)
        servers = set()
        for name, page in pages.items():
            page.reload()
            expect(page.locator(".finding h2")).to_have_text(f"The first split is on {name}")
            cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
            servers.add(cookies["tree_explorer_server"])
            page.context.close()
        assert servers == {"server0", "server1"}

        started = process_tree(address.process_id)
        assert len(started) >= 5  # the command, two servers, and nginx's master and worker
        os.kill(address.process_id, signal.SIGTERM)
        for _ in range(600):
            if not any(map(is_running, started)):
                break
            time.sleep(0.1)
        assert not any(map(is_running, started))
