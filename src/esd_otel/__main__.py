from esd_otel.cli import main

main()
