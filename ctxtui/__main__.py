from ctxtui.cli.main import run

run()
