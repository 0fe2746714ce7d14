"""One module per resource. `application.ROUTERS` lists their routers."""
