from ctxtui.cli.start import run

run()
